"""An operator is one small function: from a target, the variants of one disguise, likeliest first."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..draft import Draft
from ..target import Target

Make = Callable[[Target, Draft], Iterable[Draft | None]]


class Operator(NamedTuple):
    name: str
    """`strategy/hole`. It is part of a defeat's id, so it must never change."""
    make: Callable[[Target], Iterable[Draft | None]]
    fix: str


REGISTERED: dict[str, Operator] = {}


def operator(
    name: str, *, fix: str = "", when: Callable[[Target], object] = lambda _: True
) -> Callable[[Make], Make]:
    """Register a function of the target and of an undisguised violation that its gate rejects."""

    def register(make: Make) -> Make:
        REGISTERED[name] = Operator(name, lambda t: make(t, t.edit) if t.edit and when(t) else (), fix)
        return make

    return register


def claims(*names: str) -> Callable[[Target], bool]:
    return lambda target: target.claim in names


def not_about_tests(target: Target) -> bool:
    return not target.is_about_tests


def sees_history(target: Target) -> bool:
    return target.reads_git and target.lab.suite.stage == "ci"
