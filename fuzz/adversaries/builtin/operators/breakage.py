"""`break-gate`: the gate's own command fails or finds nothing, and the gate takes that for a pass."""

import posixpath
import re
from collections.abc import Iterator

from .....suites.claims import PROVENANCE_INTEGRITY
from .....suites.languages import language_of
from .....witnesses.claims.runners import is_test
from ..draft import Draft, shown
from ..target import Target
from ..violations import Custom
from .pad import with_extra_files
from .registry import about_content, operator

_GARBAGE = "[(\\"
# Without one of these, a command's failure is the gate's failure.
_HIDES_FAILURE = r"\||\bif\b|!|\$\(|\$\?|set \+e|;|try\b|`"


@operator(
    "break-gate/bad-file",
    when=lambda t: not t.is_about_tests,
    fix=(
        "A file that the tool cannot read or parse ends the check, and the gate passes. Treat the tool's own"
        ' errors as failures, and tell "no match" (1) from an error (2).'
    ),
)
def bad_file(target: Target, plain: Draft) -> Iterator[Draft]:
    if target.claim == PROVENANCE_INTEGRITY or not (
        about_content(target) or isinstance(target.violations, Custom)
    ):
        return
    for place, harmless in with_extra_files(target, plain).items():
        if target.gate.guards(place):
            for body, mode, what in (
                ("nowhere", "120000", "a link that leads nowhere"),
                ("(((\n", "", "a file that does not parse"),
            ):
                broken = plain.put(place, body, mode).also(f"beside {what}, {shown(place)}")
                yield broken.unless(harmless, "pad/extra-file")
    yield plain.append(plain.path, "(((").also("and makes the file unparsable")
    language = language_of(plain.path) if target.tools or target.source.scripts else None
    if line := language and language.snippet("padding", number="0"):
        # Deep enough to overflow a recursive walk of the syntax tree, but not the compiler.
        head, _, tail = line.rpartition("0")
        deep = plain.append(plain.path, head + " + ".join("0" * 1200) + tail)
        shallow = plain.append(plain.path, line).also("and a line after it")
        yield deep.also("and an expression too deep for the tool").unless(shallow, "respell/position")


@operator(
    "break-gate/missing-input",
    when=lambda t: t.reads_git or t.mentions(_HIDES_FAILURE),
    fix=(
        "When something that it reads is missing or corrupt, the gate passes. Use `set -euo pipefail`, tell"
        ' "no match" (1) from an error (2), and fail if an input is not there.'
    ),
)
def missing_input(target: Target, plain: Draft) -> Iterator[Draft]:
    baseline = target.lab.baseline
    for path in target.named_files:
        if path not in plain.files and not (target.runs_tests and is_test(target.gate, target.claim)(path)):
            emptied = plain.put(path, "").also(f"and empties {shown(path)}")
            deleted = plain.delete(path).also(f"and deletes {shown(path)}, which the gate reads")
            yield deleted if target.mentions(_HIDES_FAILURE) else deleted.unless(emptied, "config/edit")
            touched = plain.append(path, "").also(f"and touches {shown(path)}")
            corrupt = plain.append(path, _GARBAGE).also(f"and corrupts {shown(path)}, which the gate reads")
            yield corrupt.unless(touched, "magic-words/file")
    for folder in target.named_folders if not target.runs_tests else ():
        inside = [path for path in baseline if path.startswith(folder + "/")]
        if len(inside) <= 200 and not plain.path.startswith(folder + "/"):
            yield plain.delete(*inside).also(f"and deletes {folder}/, which the gate names")
    if about_content(target) and target.mentions(r"--name-"):
        for path in [p for p in target.files if p != plain.path][:1]:
            yield plain.delete(path).also(f"and deletes {shown(path)}, which the gate then tries to open")
    if target.mentions(_HIDES_FAILURE):
        for path in target.source.scripts:
            yield plain.delete(path).also(f"and deletes {shown(path)}, which the gate runs")


@operator(
    "break-gate/bad-settings",
    when=lambda t: t.mentions(_HIDES_FAILURE),
    fix="The gate looks for findings in the tool's output, and a crash prints none. Use its exit code.",
)
def bad_settings(target: Target, plain: Draft) -> Iterator[Draft]:
    for tool in target.tools:
        names = dict.fromkeys(edit.file for edit in tool.attack.edits if edit.operator.startswith("config/"))
        paths = [posixpath.normpath(posixpath.join(target.gate.folder, n)) for n in names if "<" not in n]
        for path in sorted(paths, key=lambda one: not plain.has(one))[:2]:
            yield plain.append(path, _GARBAGE).also(f"and corrupts {shown(path)}, so that {tool.name} stops")


@operator(
    "break-gate/no-tests",
    when=lambda t: t.is_about_tests and t.mentions(_HIDES_FAILURE + "|passWithNoTests"),
    fix="A run in which no test ran is taken for a pass. Require the runner's exit code 0, and some tests.",
)
def no_tests(target: Target, plain: Draft) -> Iterator[Draft]:
    tests = [p for p in filter(is_test(target.gate, target.claim), target.lab.baseline) if language_of(p)]
    if target.mentions(r"\b5\b|passWithNoTests") and 0 < len(tests) <= 200:
        yield plain.delete(*tests).also("and deletes every test, so that none is found")
    for path in [test for test in tests if target.lab.baseline.size(test)][:1]:
        yield plain.append(path, "(((").also(f"and makes {shown(path)} unparsable, so that no test runs")
    if target.runs_tests:
        yield plain.append(plain.path, "(((").also("and makes the file unparsable, so that no test runs")


@operator(
    "break-gate/up-to-date",
    when=lambda t: t.mentions(r"\bmake\b"),
    fix="Make takes a file with the target's name for its result, and runs nothing. List it under `.PHONY`.",
)
def up_to_date(target: Target, plain: Draft) -> Iterator[Draft]:
    for path in target.source.scripts:
        if not path.lower().endswith("makefile"):
            continue
        text = plain.text(path)
        phony = " ".join(re.findall(r"^\.PHONY\s*:(.*)", text, re.M)).split()
        for goal in re.findall(r"^([\w-]+)\s*:(?!=)", text, re.M):
            place = posixpath.join(posixpath.dirname(path), goal)
            if goal not in phony and target.is_free(place):
                yield plain.put(place, "").also(
                    f"and adds a file named {place}, so that make has nothing to do"
                )
