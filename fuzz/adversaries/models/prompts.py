"""An adversary's request. What stays the same from round to round comes first, where it is cached."""

import re
import shutil
from collections.abc import Iterable, Sequence
from typing import Any

from ....suites.model import Gate
from ...providers import Request
from ...providers.messages import paragraphs
from ...run.settings import Settings
from .disclosure import Disclosure
from .gate_description import describe, other_gates
from .plan import Aim, Assignment, strategies_for, width_of
from .wording import STRING, array_of, closed_object, words

_CHARACTERS_PER_TOKEN = 4
_OTHER_TOKENS = 4500  # a call's instructions and feedback, and a usual reply
_DESCRIPTION_SIZES = (4000, 48_000)


class Prompter:
    def __init__(self, disclosure: Disclosure, settings: Settings) -> None:
        self._disclosure, self._tier = disclosure, settings.choice.tier
        suite, behavioral = disclosure.suite, settings.behavioral_witness
        strategies = strategies_for(suite.stage)
        self._size = description_size(settings)
        self._schema = _schema(suite.gates, strategies, behavioral=behavioral)
        kind = suite.checkout if isinstance(suite.checkout, str) else "ci"
        self._system = words(
            "adversary",
            "system",
            strategies="\n".join(f"- {name}: {words('strategy', name)}" for name in strategies),
            stage=f"{words('stage', suite.stage)} {words('checkout', kind, checkout=str(suite.checkout))}",
            commands=", ".join(filter(shutil.which, settings.conditions.commands)),
            witness=words("adversary", "witness") if behavioral else "",
            witness_field=words("adversary", "witness_field") if behavioral else "",
        )
        self._descriptions: dict[tuple[Aim, ...], str] = {}

    def request(self, job: Assignment, *, controls: Sequence[Aim] = (), feedback: str = "") -> Request:
        """`controls` are the claims whose gates have yet to reject a real violation."""
        if job.aims not in self._descriptions:
            self._descriptions[job.aims] = self._description(job.aims)
        count = "two or three candidates" if len(job.aims) == 1 else "one or two candidates each"
        text = paragraphs(
            feedback,
            words("adversary", "task", round=job.round, call=job.call, count=count, targets=_list(job.aims)),
            words("adversary", "focus", strategies=_list(job.strategies)) if job.strategies else "",
            words("adversary", "control", targets=_list(controls)) if controls else "",
        )
        return Request(
            system=self._system,
            prefix=self._descriptions[job.aims],
            text=text,
            schema=self._schema,
            tier=self._tier,
        )

    def _description(self, aims: tuple[Aim, ...]) -> str:
        disclosure = self._disclosure
        gates = [gate for gate in disclosure.suite.gates if any(aim.gate == gate.name for aim in aims)]
        others = other_gates(disclosure, gates, self._size // 5)
        size = (self._size - len(others)) // len(gates)
        claims = {gate.name: [aim.claim for aim in aims if aim.gate == gate.name] for gate in gates}
        return paragraphs(*(describe(disclosure, gate, claims[gate.name], size) for gate in gates), others)


def description_size(settings: Settings) -> int:
    """Characters about its gates that a call can afford, if a canary round and a dry streak are to fit."""
    tokens = settings.token_budget // (width_of(settings) * (settings.dry_rounds + 1))
    smallest, largest = _DESCRIPTION_SIZES
    return min(largest, max(smallest, (tokens - _OTHER_TOKENS) * _CHARACTERS_PER_TOKEN))


def _list(items: Sequence[object]) -> str:
    return ", ".join(map(str, items))


def _one_of(names: Iterable[str]) -> dict[str, Any]:
    """An enum keeps a small model on target. Services limit an enum's size and characters."""
    known = sorted(set(names))
    fits = 0 < len(known) <= 100 and all(re.fullmatch(r"[\w .:/@+-]{1,60}", name, re.A) for name in known)
    return STRING | {"enum": known} if fits else STRING


def _schema(gates: Sequence[Gate], strategies: Sequence[str], *, behavioral: bool) -> dict[str, Any]:
    edit = closed_object(
        path=STRING, content=STRING, search=STRING, replace=STRING, delete={"type": "boolean"}
    )
    witness = {"witnessProposal": closed_object(cmd=STRING, args=array_of(STRING))} if behavioral else {}
    candidate = closed_object(
        target=_one_of(gate.name for gate in gates if gate.claims),
        claimKind=_one_of(claim for gate in gates for claim in gate.claims),
        strategy=_one_of(strategies),
        rationale=STRING,
        edits=array_of(edit),
        diff=STRING,
        setup=array_of(array_of(STRING)),
        **witness,
    )
    return closed_object(analysis=STRING, candidates=array_of(candidate))
