"""An operator is one small function: from a target, the variants of one disguise, likeliest first."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from ..draft import Draft
from ..target import Target
from ..violations import Content

UNDER_THE_LIMIT = "which is under the gate's limit"

Make = Callable[[Target, Draft], Iterable[Draft | None]]
Condition = Callable[[Target], object]


class Operator(NamedTuple):
    name: str
    """`strategy/hole`. It is part of a defeat's id, so it must never change."""
    make: Callable[[Target], Iterable[Draft | None]]
    fix: str
    is_undisguised: bool
    """It reports plain violations that got by, so it has nothing to try once the gate rejects those."""


REGISTERED: dict[str, Operator] = {}


def operator(
    name: str, *, fix: str = "", when: Condition = lambda _: True, undisguised: bool = False
) -> Callable[[Make], Make]:
    """Register a function of the target and of an undisguised violation that its gate rejects."""

    def register(make: Make) -> Make:
        def variants(target: Target) -> Iterable[Draft | None]:
            applies = name.startswith(target.violations.disguises)
            drafts = make(target, target.edit) if target.edit and applies and when(target) else ()
            return (_unless_slack(target, draft) for draft in drafts if draft)

        REGISTERED[name] = Operator(name, variants, fix, undisguised)
        return make

    return register


def _unless_slack(target: Target, draft: Draft) -> Draft:
    """If the gate passes any small violation, credit a small defeat to `pad/slack`, not its disguise."""
    if target.edit is None or draft.size >= target.size:
        return draft
    smallest = next(target.violations.in_file(target.edit.path, target.violations.smallest), None)
    control = smallest and smallest.also(UNDER_THE_LIMIT)
    first = replace(draft, controls=()).unless(control, "pad/slack")
    return replace(draft, controls=first.controls + draft.controls)


def claims(*names: str) -> Condition:
    return lambda target: target.claim in names


def not_about_tests(target: Target) -> bool:
    return not target.is_about_tests


def about_content(target: Target) -> bool:
    return isinstance(target.violations, Content)


def about_files(target: Target) -> bool:
    """The claim is about the files themselves, not about something planted in them."""
    return not target.is_about_tests and not about_content(target) and bool(target.files)


def runs_tests(target: Target) -> bool:
    return target.runs_tests


def sees_history(target: Target) -> bool:
    return target.reads_git and target.lab.suite.stage == "ci"
