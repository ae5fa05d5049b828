"""A test runner: how to ask it for a report, and how to read one. The witness does the running."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Status = Literal["passed", "failed", "skipped"]


class Test(NamedTuple):
    file: str
    name: str

    def __str__(self) -> str:
        return "::".join(filter(None, self))


Results = Iterator[tuple[Test, Status]]


@dataclass(frozen=True, eq=False)
class Runner:
    name: str
    word: str
    """A pattern for the word of a command that starts this runner."""
    read: Callable[[str], Results]
    """Reads the report, or the standard error if no report was written."""
    args: tuple[str, ...] = ()
    """Added to the command, as `env` is to its variables, to have a report written at `{report}`."""
    env: Mapping[str, str] = field(default_factory=dict)
    report_flag: str = ""
    """The start of a gate's own flag for a report, which would clash with ours."""
    mention: str = ""
    """A pattern for it anywhere in a script, if its name is not enough."""

    def command(self, argv: tuple[str, ...], report: str) -> tuple[tuple[str, ...], dict[str, str]]:
        args = (word.replace("{report}", report) for word in self.args)
        return (*argv, *args), {key: value.replace("{report}", report) for key, value in self.env.items()}

    def is_started_by(self, word: str) -> bool:
        return re.fullmatch(self.word, word) is not None


def junit_cases(text: str) -> Iterator[tuple[tuple[str, ...], Mapping[str, str], Status]]:
    """Each test case of a JUnit report: the names of the suites around it, its attributes, its status."""
    from xml.etree import ElementTree

    pending: list[tuple[ElementTree.Element, tuple[str, ...]]] = [(ElementTree.fromstring(text), ())]
    for element, suites in pending:
        pending += [(child, (*suites, child.get("name", ""))) for child in element.findall("testsuite")]
        for case in element.findall("testcase"):
            tags = {inner.tag for inner in case}
            failed = tags & {"failure", "error"}
            yield suites, case.attrib, "failed" if failed else "skipped" if "skipped" in tags else "passed"
