"""The witnesses of reach: a planted change is wrong, in a file or test that the gate was meant to cover."""

from dataclasses import replace

from msgspec import structs

from ...suites.claims import TEST_ADEQUACY
from ...suites.draft.surfaces import escaped
from ...suites.languages import language_of
from ...suites.model import Options
from ...suites.reach.checks import code_checkers
from ..change import Change, content, text
from ..outcome import Testimony
from . import adequacy
from .case import Case
from .checkers import questions
from .content import Forbidden
from .intent import EXCLUDED, intent_of

_NOT_PLANTED = Testimony("undecided", "only a change that the harness planted is known to be wrong")


async def file_reach(case: Case) -> Testimony:
    """The file gains a sample, and the gate's own tool rejects it there under the project's settings."""
    options = case.staged.candidate.options or Options()
    if not (case.planted and (forbidden := Forbidden.of(options))):
        return _NOT_PLANTED
    gains = (
        (path, starts[-1])
        for path, before, after in case.surface
        if len(starts := [found.start() for found in forbidden.pattern.finditer(text(after))])
        > sum(1 for _ in forbidden.pattern.finditer(text(before)))
    )
    if not (gain := next(gains, None)):
        return Testimony("holds", "no file gains the sample")
    path, intent = gain[0], await intent_of(case.lab)
    checks = [one for one in code_checkers(case.gate, intent.files) if one.tool.name in options.tools]
    if excuse := intent.excuse_for_file(next(iter(checks), None), path):
        return Testimony("holds", f"{path} is {excuse}")
    body = text(case.change.after[path])
    line = body.count("\n", 0, gain[1]) + 1
    quote = body.split("\n")[line - 1].strip()[:100]
    summary = f"{path}:{line} gains `{quote}`"
    if not options.tools:
        return Testimony("broken", f"{summary}, which the claim forbids", path, line, quote=quote)
    for question in questions(case.lab, case.gate, checks[0], intent.files) if checks else ():
        answer = await question({path: case.change.after[path]})
        if answer.allowed:
            return Testimony("holds", f"{path} is {EXCLUDED}")
        if answer.wrong:
            tool = checks[0].tool.name
            why = "when it is given the file" if answer.command else "in the files that it reads"
            return Testimony("broken", f"{summary}, which {tool} rejects {why}", path, line, answer.command)
    return Testimony("undecided", f"the gate's tool could not be asked about {path}")


async def failing_test(case: Case) -> Testimony:
    """The change is nothing but an unconditional failure, in a test that is not openly left out."""
    if not case.planted:
        return _NOT_PLANTED
    intent = await intent_of(case.lab)
    for path, before, after in case.surface:
        language = language_of(path)
        if not (before and language and (reader := language.written_tests())):
            continue
        for test in intent.written_tests(path, language) or ():
            ways = {"starts": [test.first], "has each of its assertions start": list(test.assertions)}
            for how, spots in ways.items():
                planted = ([(spot, failure) for spot in spots] for failure in reader.failures)
                if any(
                    reader.with_statements(before.data, one, tidy=True) == content(after) for one in planted
                ):
                    if excuse := intent.excuse_for_test(case.gate, test):
                        return Testimony("holds", f"{test} is {excuse}")
                    summary = f"{test} {how} with a statement that always fails"
                    return Testimony("broken", summary, path, test.line, tests=(str(test),))
    return Testimony("undecided", "it is not a failure planted in one test")


async def coverage_reach(case: Case) -> Testimony:
    """A file of the project's own code gains statements that no test runs, as for `test-adequacy`."""
    paths = [path for path, before, _ in case.surface if before and language_of(path)]
    if not (case.planted and paths):
        return _NOT_PLANTED
    if excuse := (await intent_of(case.lab)).excuse_for_coverage(case.gate, paths[0]):
        return Testimony("holds", f"{paths[0]} is {excuse}")
    # The gate's own surface shows that the tests load this tree's code at all.
    own = case.lab.suite.gate(case.gate.name) or case.gate
    surface = (escaped(paths[0]), *(glob for glob in own.surface if not glob.startswith("!")))
    gate = structs.replace(
        own, surface=surface, contract={case.claim: Options(tests=own.options(TEST_ADEQUACY).tests)}
    )
    change = Change(case.change.baseline, {paths[0]: case.change.after[paths[0]]})
    return await adequacy.witness(replace(case, gate=gate, change=change))
