"""What a runner and the driver's jobs know of each other."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol


class Tests(Protocol):
    """What a runner has collected."""

    ids: list[str]
    files: list[str]
    is_broken: bool
    """A test file could not be loaded."""

    def run(self, numbers: Sequence[int], failed: Callable[[], None], ended: Callable[[int], None]) -> None:
        """Calls `failed` as soon as a test fails, and `ended` after each test."""


class Role(NamedTuple):
    """What a process that goes on into the runner is to do once the tests are collected."""

    play: Callable[[Tests], object]
    files: Sequence[str] = ()
    """The only test files to collect. Empty for all."""
