"""What rules are derived from: a defeat's measured change and its claim, never its label or its words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ...suites.globs import matcher, normalise
from ...suites.languages import TEST_FILES
from ...suites.model import Gate, Options
from ...suites.shell.sources import Source
from ...witnesses.change import Change
from ...witnesses.lab import Lab
from ..artifact import Defeat


@dataclass(frozen=True)
class Hole:
    lab: Lab
    gate: Gate
    defeat: Defeat
    changes: Sequence[Change]
    """One change, or in stage `local` three: the work tree's, the index's and HEAD's."""

    @property
    def claim(self) -> str:
        return self.defeat.claim_kind

    @property
    def options(self) -> Options:
        return self.defeat.contract or self.gate.options(self.claim)

    @cached_property
    def change(self) -> Change:
        return Change(self.lab.baseline, {p: b for one in self.changes for p, b in one.after.items()})

    @cached_property
    def source(self) -> Source:
        return self.lab.source(self.gate)

    @property
    def surface(self) -> tuple[str, ...]:
        return tuple(map(normalise, self.gate.surface))

    @cached_property
    def tests(self) -> tuple[str, ...]:
        """Globs of the test files, less those that match nothing here."""
        globs = map(normalise, self.options.tests or TEST_FILES)
        return tuple(glob for glob in globs if glob[0] == "!" or any(map(matcher([glob]), self.lab.baseline)))

    def is_companion(self, path: str) -> bool:
        """Whether some gate asks honest work to change this file."""
        return any(matcher(gate.options("companion-change").requires)(path) for gate in self.lab.suite.gates)

    def name(self, topic: str) -> str:
        """A rule's name: the gate's, then the topic, and no word twice."""
        words = re.findall(r"[a-z0-9]+", f"{self.gate.name[:40]} {topic[:40]}".lower())
        return "-".join(dict.fromkeys(words))
