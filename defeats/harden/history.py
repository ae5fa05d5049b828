"""What a rule would have said of the commits that have already landed."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from ...sandbox.repository import Repository
from ...suites.errors import UserError
from ...suites.gates.local import LocalGate
from ...suites.gates.rules import Rule
from ...witnesses.outcome import printable

DEPTH = 200


class Commit(NamedTuple):
    id: str
    parent: str
    subject: str


class FalseRed(Struct, frozen=True):
    commit: str
    subject: str
    path: str
    message: str


def recent_commits(repository: Repository) -> list[Commit]:
    """The last commits of this branch. A merge stands for all that it brought, as a pull request would."""
    options = ("-z", "--first-parent", "--no-show-signature", f"-{DEPTH}", "--format=%H%n%P%n%s")
    rows = (row.split("\n", 2) for row in repository.names("log", *options, "HEAD", "--"))
    return [Commit(name, parents.split()[0], subject) for name, parents, subject in rows if parents]


def false_reds(gate: LocalGate, rules: Sequence[Rule], commit: Commit) -> dict[str, FalseRed] | None:
    """By rule, its first finding in `commit`. None if that cannot be read, as in a partial clone."""
    try:
        findings = gate.check(rules, commit.parent, commit.id)
    except UserError:
        return None
    return {
        found.rule: FalseRed(
            commit.id, printable(commit.subject), printable(found.path), printable(found.message)
        )
        for found in reversed(findings)
    }
