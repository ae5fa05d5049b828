"""The checkouts and services of a drafted suite, and which of them each gate gets."""

import statistics
from collections.abc import Sequence

from msgspec.structs import replace

from ..model import AnyCheckout, Service, Suite
from .proposals import Proposal
from .services import Undraftable, add_services


def with_surroundings(suite: Suite, proposals: Sequence[Proposal]) -> Suite:
    """`suite` with the usual checkout and all services. Each proposal gets its own, or an obstacle."""
    services: dict[str, Service] = {}
    for proposal in proposals:
        if proposal.needs_services and not proposal.obstacle:
            try:
                proposal.services = add_services(proposal.step.services, services)
            except Undraftable as reason:
                proposal.obstacle = str(reason)
    if suite.stage == "local":
        return replace(suite, services=services)
    in_ci = [one.step.checkout for one in proposals if one.step.checkout and not one.obstacle]
    usual: AnyCheckout = statistics.mode(replace(one, then=()) for one in in_ci) if in_ci else "full"
    for proposal in proposals:
        own = proposal.step.checkout or ("full" if proposal.reads_history else usual)
        proposal.checkout = None if own == usual else own
    return replace(suite, checkout=usual, services=services)


def without_unused_services(suite: Suite) -> Suite:
    used = {name for gate in suite.gates for name in gate.services}
    return replace(suite, services={name: one for name, one in suite.services.items() if name in used})
