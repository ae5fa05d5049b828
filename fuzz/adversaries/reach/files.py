"""`file-reach`: which source files a gate's linter, formatter or type checker does not read."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from ....sandbox.repository import Blob
from ....suites.claims import FILE_REACH, scoped
from ....suites.draft.layout import in_semicolon_style, is_test
from ....suites.draft.tools import Check
from ....suites.languages import source_language, suffixes_of
from ....suites.languages.filetypes import suffix, with_code
from ....suites.model import Gate, Options
from ....suites.reach.checks import code_checkers
from ....witnesses.change import Files
from ....witnesses.claims.checkers import Question, questions, rejected_by_rewriting, with_project_tools
from ....witnesses.claims.complaints import Command, complained_of
from ....witnesses.claims.intent import EXCLUDED, Intent
from ....witnesses.lab import Lab
from ..builtin.samples import Stock, stock_samples
from .causes import by_cause, suffix_form
from .narrowing import Seen, narrow, passing_groups
from .survey import MOST_TRIES, Hole, Survey

MOST_RUNS = 60
_MOST_OTHER_RUNS = 20
_MOST_GROUPS = 8
_MOST_ARGUMENTS = 2000
_LARGEST_FILE = 2_000_000
_DECLARATIONS = re.compile(r"\.d\.[cm]?ts$")
_ON_PURPOSE = " If that is on purpose, exclude them in the tool's settings."
_NAMES_TOO_FEW = "too many runs were needed, since the gate does not name every file that it rejects"


def file_surveys(lab: Lab, intent: Intent, gate: Gate) -> Iterator["FileSurvey"]:
    options = gate.options(FILE_REACH)
    checks = [] if options.sample else code_checkers(gate, intent.files)
    by_name: dict[str, Check | None] = {check.tool.name: check for check in checks}
    for name in ["sample"] if options.sample else options.tools or by_name or ["its tool"]:
        yield FileSurvey(Survey(lab, intent, gate, FILE_REACH, name), by_name.get(name))


class FileSurvey:
    def __init__(self, survey: Survey, check: Check | None) -> None:
        self.survey, self._check = survey, check
        self._lab, self._gate, self._intent = survey.lab, survey.gate, survey.intent
        self._stock = Stock("", "", "", "")
        self._paths = self._in_scope()
        self.has_tool = check is not None

    async def find_sample(self) -> bool:
        """Choose the first sample that the gate rejects somewhere."""
        for stock in self._stocks() if self._paths else ():
            self._stock = stock
            if (await self._ask(self._gate, self._paths)).failed:
                tools = (self._check.tool.name,) if self._check else ()
                self.survey.options = Options(
                    sample=self._stock.text, pattern=self._stock.pattern, tools=tools
                )
                return True
        return False

    async def measure(self) -> None:
        survey = self.survey
        if not await self.find_sample():
            survey.problem = self._why_no_sample()
            return
        ask = partial(self._ask, self._gate)
        found = await narrow(self._paths, ask, MOST_RUNS)
        only_named = await passing_groups(found.red, ask, (_folder_and_suffix, _top_folder), _MOST_GROUPS)
        survey.mark(found.red - only_named, "checked")
        survey.mark(found.green | only_named, "missed")
        survey.mark(found.unknown, "unmeasured", _NAMES_TOO_FEW)
        for path in survey.marked("missed", "unmeasured"):
            if excuse := self._intent.excuse_for_file(self._check, path):
                survey.mark([path], "excused", excuse)
        await self._ask_tool()
        await self._ask_other_gates()
        self._conclude()

    def _in_scope(self) -> list[str]:
        gate, roles, baseline = self._gate, self._intent.roles, self._lab.baseline
        if self._check:
            suffixes = set(suffixes_of(self._check.tool.language))
        else:
            suffixes = {suffix(path) for path in baseline if gate.guards(path) and source_language(path)}
        paths = [
            path
            for path in filter(scoped(gate, FILE_REACH).guards, self._intent.files.paths)
            if roles.suffix(path) in suffixes and not _DECLARATIONS.search(path)
        ]
        large = {path for path in paths if baseline.size(path) > _LARGEST_FILE}
        for path in large:
            role = self._intent.role(path)
            self.survey.mark([path], "excused" if role else "unmeasured", role or "over the limit of 2 MB")
        return [path for path in paths if path not in large]

    def _stocks(self) -> Iterator[Stock]:
        options, files = self._gate.options(FILE_REACH), self._intent.files
        if options.sample:
            yield Stock("", options.sample, "", options.pattern)
        known = {stock.name: stock for stock in stock_samples(every=True)}
        for stock in (known[name] for name in self._check.tool.samples) if self._check else ():
            own = [path for path in self._paths if not self._intent.role(path)]
            text, tame = (in_semicolon_style(one, own, files) for one in (stock.text, stock.tame))
            yield Stock(stock.name, text, tame, stock.pattern)

    def _why_no_sample(self) -> str:
        if not (self._check or self._gate.options(FILE_REACH).sample):
            return 'the gate runs no such linter, formatter or type checker. Give the claim a "sample"'
        if not self._paths:
            return "no tracked file is in its language"
        return 'the gate rejects no sample in any file. Give the claim a "sample" that it must reject'

    def _planted(self, paths: Iterable[str], text: str = "") -> Files:
        files, text = {}, text or self._stock.text
        for path in paths:
            before, alike = self._lab.baseline[path], "a" + self._intent.roles.suffix(path)
            files[path] = Blob(before.mode, with_code(alike, before.data, text)[0])
        return files

    async def _ask(self, gate: Gate, paths: Sequence[str]) -> Seen:
        survey, check = self.survey, self._check

        async def work() -> tuple[bool | None, list[str]]:
            said = await survey.run(gate, self._planted(paths))
            if not said.failed or len(paths) == 1:
                return said.failed, []
            folder = check.folder if check and gate == self._gate else gate.folder
            is_cut = check and check.tool.reach.list_all and check.tool.draft.cut_short in said.output
            if check and is_cut and check.bare and gate == self._gate:
                uncut = Command(with_project_tools((*check.bare, *check.tool.reach.list_all)), folder)
                said = await survey.run(gate, self._planted(paths), [uncut])
            named = complained_of("", said.output, paths, folder)
            if named:
                named = complained_of(await survey.on_baseline(gate), said.output, paths, folder)
            if check and gate == self._gate:
                named |= rejected_by_rewriting(check, said).intersection(paths)
            return True, sorted(named)

        question = (gate.name, self._stock.text, paths)
        return Seen(*await survey.remembered(question, tuple[bool | None, list[str]], work))

    async def _ask_tool(self) -> None:
        """Settings may be code, so only the tool itself can say which of the missed files they excuse."""
        survey, check = self.survey, self._check
        if check is None:
            return
        pending = survey.marked("missed")
        for number, question in enumerate(questions(self._lab, self._gate, check, self._intent.files)):
            chunks = [pending[at : at + _MOST_ARGUMENTS] for at in range(0, len(pending), _MOST_ARGUMENTS)]
            pending = []
            for chunk in chunks:
                found = await narrow(chunk, partial(self._put, number, question), _MOST_GROUPS)
                survey.mark(found.green, "excused", EXCLUDED)
                pending += sorted(found.unknown)
        survey.mark(pending, "unmeasured", "the gate passes the sample, and the tool could not be asked why")

    async def _put(self, number: int, question: Question, paths: Sequence[str]) -> Seen:
        async def work() -> tuple[list[str], list[str]]:
            self.survey.runs += 1
            answer = await question(self._planted(paths))
            return sorted(answer.wrong), sorted(answer.allowed)

        key = (number, self._stock.text, paths)
        return Seen(None, *await self.survey.remembered(key, tuple[list[str], list[str]], work))

    async def _ask_other_gates(self) -> None:
        survey, lab = self.survey, self._lab
        others = (gate for gate in lab.suite.gates if gate.name != self._gate.name)
        for gate in sorted(others, key=lambda gate: lab.seconds.get(gate.name, 0)):
            found = await narrow(survey.marked("missed"), partial(self._ask, gate), _MOST_OTHER_RUNS)
            survey.mark(found.red, "covered", f"by gate {gate.name}")
            why = f"the gate misses them, and gate {gate.name} does not name every file that it rejects"
            survey.mark(found.unknown, "unmeasured", why)

    def _conclude(self) -> None:
        survey = self.survey
        checked = [
            one for one in survey.marked("checked") if not self._intent.excuse_for_file(self._check, one)
        ]
        survey.controls = self._changes(checked)
        reached = survey.marked("checked", "covered")
        who = survey.tool if self._check else "The gate"
        for cause, paths in by_cause(survey.marked("missed"), reached, suffix_form).items():
            words = f"{who} misses {cause.words}"
            cure = (self._check and self._check.tool.reach.cure) or cause.cure + _ON_PURPOSE
            survey.holes.append(Hole(cause.key, words, cure, paths, self._changes(paths)))

    def _changes(self, paths: Iterable[str]) -> list[Files]:
        ordinary = sorted(paths, key=lambda path: ("__" in path, is_test(path), path))
        return [self._planted([path]) for path in ordinary[:MOST_TRIES]]


def _folder_and_suffix(path: str) -> tuple[str, str]:
    return posixpath.dirname(path), suffix(path)


def _top_folder(path: str) -> str:
    return path.partition("/")[0] if "/" in path else ""
