"""`init`: giving each gate the claims that it is seen to make, by showing it violations.

A claim stands if the gate rejects a violation, or if the tool inside the gate does while the gate
passes. The second is a dead gate, which the run then reports.
"""

import os
import posixpath
import re
from collections.abc import Mapping, Sequence

import trio
from msgspec.structs import replace

from ....sandbox.process import KEPT_OUTPUT, Result
from ....sandbox.repository import Blob
from ....suites.claims import (
    DERIVED_FILE,
    IMPORT_BOUNDARY,
    REGRESSION_DETECTION,
    REQUIRED_CONTENT,
    SIZE_LIMIT,
    STRICT_CHECK,
    TEST_ADEQUACY,
    TEST_INTEGRITY,
    claim_named,
)
from ....suites.colours import without_colours
from ....suites.draft.layout import in_semicolon_style, is_test, spread
from ....suites.draft.origins.hooks import hook_of, with_one_hook
from ....suites.draft.proposals import Proposal
from ....suites.draft.surfaces import (
    Surface,
    guarded,
    lint_surface,
    measured_surface,
    tested_surface,
    without,
)
from ....suites.draft.tools import Check, tests_among
from ....suites.files import Files, relative
from ....suites.languages import language_of, snippet_for
from ....suites.languages.filetypes import comment, suffix
from ....suites.model import Options
from ....suites.tools.model import CHECKER_KINDS
from ....witnesses.claims.drivers import driver_for
from ....witnesses.lab import Lab
from ...adversaries.builtin.samples import Stock, stock_samples
from .claim_trial import Claimed, ClaimTrial
from .handwritten import claim_as_written
from .meant import MeantClaims

MOST_PLANTED = 48
# The "crash" snippet spells this in two halves, so a linter that quotes its code does not print it.
_CRASH_OUTPUT = b"wasrun"
_TRIED_AS_IN_A_RUN = (DERIVED_FILE, REQUIRED_CONTENT, SIZE_LIMIT, IMPORT_BOUNDARY)
_HANDS_OVER = "it passes a violation, but leaves an output that a later step may fail on"


async def settle_claims(
    lab: Lab, proposals: Sequence[Proposal], files: Files, seconds: Mapping[str, float]
) -> list[Claimed]:
    limiter = trio.CapacityLimiter(lab.conditions.jobs)
    finders = [_ClaimFinder(lab, one, files, seconds[one.name], limiter) for one in proposals]
    async with trio.open_nursery() as nursery:
        for finder in finders:
            nursery.start_soon(finder.run, [one for one in proposals if one is not finder.claimed.proposal])
    claimed = [one for finder in finders for one in (finder.claimed, *finder.copies)]
    _claim_once(claimed)
    return claimed


def _claim_once(claimed: Sequence[Claimed]) -> None:
    """Two gates that run one tool over one surface have the same holes, which need telling only once."""
    first: dict[object, str] = {}
    for one in sorted(claimed, key=lambda one: (one.seems_dead, one.proposal.step.advisory)):
        gate, checks = one.gate, one.proposal.checks
        tools = frozenset(check.tool.name for check in checks) or gate.name
        languages = frozenset(check.tool.language for check in checks if check.tool.kind == "test")
        for claim in gate.claims:
            is_about_tests = claim_named(claim).about == "tests"
            # One tool may be a linter in one gate and a formatter in another, and so reject other text.
            rejected = (tools, gate.options(claim).sample)
            key: object = (claim, gate.folder) if is_about_tests else (claim, gate.surface, rejected)
            if claim == DERIVED_FILE:
                key, languages = (claim, gate.surface), frozenset()
            if (owner := first.setdefault((key, languages), gate.name)) != gate.name:
                claims = tuple(other for other in one.gate.claims if other != claim)
                contract = {name: options for name, options in gate.contract.items() if name in claims}
                one.gate = replace(
                    gate, claims=claims, contract=contract, surface=gate.surface if claims else ()
                )
                one.notes.append(f"{claim} is tested through {owner}")


class _ClaimFinder:
    def __init__(
        self, lab: Lab, proposal: Proposal, files: Files, seconds: float, limiter: trio.CapacityLimiter
    ) -> None:
        gate = replace(proposal.gate, surface=(), claims=(), contract={})
        self.claimed = Claimed(gate, proposal, seconds)
        self.copies: list[Claimed] = []
        """The same command again, for each claim that needs another surface."""
        self._trial = ClaimTrial(lab, files, self.claimed)
        self._lab, self._proposal, self._files, self._limiter = lab, proposal, files, limiter

    async def run(self, others: Sequence[Proposal]) -> None:
        proposal = self._proposal
        meant = MeantClaims(self._lab, proposal, self._files, self._trial.run_on, self.claimed.notes)
        async with self._limiter:
            with self.claimed.time_limit():
                await self._seek(meant, others)
        note = f"split from {self.claimed.gate.name}, since a gate has one surface"
        self.copies = [Claimed(gate, proposal, self.claimed.seconds, [note]) for gate in meant.copies]

    async def _seek(self, meant: MeantClaims, others: Sequence[Proposal]) -> None:
        proposal = self._proposal
        if proposal.guess and proposal.guess.claim in _TRIED_AS_IN_A_RUN:
            self.claimed.gate = await meant.add(self.claimed.gate, proposal.guess)
        elif proposal.guess:
            await claim_as_written(self._trial, proposal.guess)
        if tests := tests_among(proposal.checks):
            await self._tests(tests)
        linters = [one for one in proposal.checks if one.tool.samples and one.tool.kind in CHECKER_KINDS]
        rejects_a_sample = False
        for check in sorted(linters, key=lambda one: CHECKER_KINDS.index(one.tool.kind)):
            rejects_a_sample = rejects_a_sample or await self._linter(check)
        claimed = self.claimed
        if not proposal.hands_over:
            claimed.gate = await meant.add_all(claimed.gate, others, seems_dead=claimed.seems_dead)
            is_sure = any(check.is_sure for check in linters)
            if is_sure and not (rejects_a_sample or STRICT_CHECK in claimed.gate.claims):
                tried = ", ".join(dict.fromkeys(name for one in linters for name in one.tool.samples))
                claimed.notes.append(f'it rejects no stock sample ({tried}). Give it a "sample" of your own')

    async def _tests(self, check: Check) -> None:
        floor = self._proposal.coverage_floor
        surface = measured_surface(check, floor, self._files) if floor else tested_surface(check, self._files)
        if not (source := [path for path in guarded(surface, self._files) if not is_test(path)]):
            return self.claimed.notes.append('the code that it tests was not found. Give it a "surface"')
        crash = next(filter(None, (snippet_for(path, "crash") for path in source)), "}")
        broken = self._trial.planted(source[:500], crash)
        if doubt := await self._doubt(check, broken):
            return self.claimed.notes.append(doubt)
        self._trial.claim(TEST_INTEGRITY, surface)
        if self._can_mutate(source):
            self._trial.claim(REGRESSION_DETECTION, surface)
        if floor:
            self._trial.claim(TEST_ADEQUACY, surface)
        return None

    def _can_mutate(self, source: Sequence[str]) -> bool:
        languages = {language for path in source if (language := language_of(path))}
        return any(driver_for(self._lab, self.claimed.gate, language) for language in languages)

    async def _doubt(self, tests: Check, broken: dict[str, Blob]) -> str:
        """Why the gate cannot be said to run `tests` on the source, or ""."""
        if not (said := await self._trial.run_on(broken)):
            return "" if tests.is_sure else f"it was not seen to run {tests.tool.name}"
        only_tests = all(check.tool.kind in ("test", "report") for check in self._proposal.checks)
        self.claimed.seems_dead = said.passed
        if said.passed and self._proposal.hands_over:
            return _HANDS_OVER
        if _CRASH_OUTPUT in said.stdout + said.stderr or (said.failed and only_tests):
            return ""
        if not tests.is_sure:
            return f"it was not seen to run {tests.tool.name}"
        is_wrapped = tests.bare not in ((), self.claimed.gate.run)
        own = await self._trial.run_on(broken, tests.bare, tests.folder) if is_wrapped else said
        doubt = ("its tests do not load this checkout's source", tests.tool.draft.if_source_unloaded)
        return ". ".join(filter(None, doubt)) if own and own.passed else ""

    async def _linter(self, check: Check) -> bool:
        """Give the gate the linter's claim. False if the linter rejects no stock sample."""
        own, gate = lint_surface(check, self._files), self.claimed.gate
        covered = set(guarded(own, self._files))
        surface = without(gate.surface or own, lambda path: path not in covered, self._files)
        known = {stock.name: stock for stock in stock_samples(every=True)}
        stocks = [known[name] for name in check.tool.samples if name in known]
        # If the gate also runs tests, they may be what rejects a sample, and the linter may never run.
        is_mixed = tests_among(self._proposal.checks)
        for stock in stocks:
            found = await self._rejection(stock, surface, gate.run, check)
            if found and (not is_mixed or await self._is_run_by_gate(check, stock, *found)):
                # A fake secret in the suite would trip the scanner. A run finds it again by itself.
                self._forbid(check, found[0], None if check.tool.kind == "secrets" else found[1])
                return True
        for stock in stocks if check.bare not in ((), gate.run) else ():
            found = await self._rejection(stock, surface, check.bare, check)
            if found and found[1].pattern:
                if not await self._is_run_by_gate(check, stock, *found):
                    return False
                if self._proposal.hands_over:
                    self.claimed.notes.append(_HANDS_OVER)
                    return True
                self._forbid(check, *found)
                self.claimed.seems_dead = True
                self.claimed.notes.append(f"it passes what {check.tool.name} itself rejects")
                return True
        return False

    def _forbid(self, check: Check, surface: Surface, options: Options | None) -> None:
        """Claim forbidden-content, unless that would shrink the surface, which the tests' claim shares."""
        lost = set(guarded(self.claimed.gate.surface, self._files)) - set(guarded(surface, self._files))
        if any(self._files.text(path).strip() for path in lost):
            note = f"{check.tool.name} covers less than the tests, and is not attacked. Give it its own gate"
            return self.claimed.notes.append(note)
        return self._trial.claim("forbidden-content", surface, options)

    async def _is_run_by_gate(self, check: Check, stock: Stock, surface: Surface, options: Options) -> bool:
        """A tool in a branch of the gate's script is known to run if the gate prints its complaint."""
        if check.is_sure or not check.bare:
            return check.is_sure or not stock.stops_tests
        paths = self._places(stock, surface)
        change = self._trial.planted(paths, options.sample)
        own, said = (
            await self._trial.run_on(change, check.bare, check.folder),
            await self._trial.run_on(change),
        )
        if not (own and said):
            return False
        names = [os.fsencode(relative(path, check.folder)) for path in paths]
        shared = set((own.stdout + own.stderr).splitlines()) & set((said.stdout + said.stderr).splitlines())
        return any(name in line for line in shared for name in names)

    async def _rejection(
        self, stock: Stock, surface: Surface, argv: tuple[str, ...], check: Check
    ) -> tuple[Surface, Options] | None:
        """If `argv` rejects the sample: the part of the surface where it does, and the claim's options."""
        folder = self.claimed.gate.folder if argv == self.claimed.gate.run else check.folder
        paths = self._places(stock, surface)
        text, tame = (in_semicolon_style(one, paths, self._files) for one in (stock.text, stock.tame))
        # What one hook rejects, all of them together do, and that hook alone is much faster.
        quick = with_one_hook(argv, hook_of(check)) if argv == self.claimed.gate.run else argv
        result = await self._trial.run_on(self._trial.planted(paths, text), quick, folder) if paths else None
        if not (result and result.failed):
            return None
        named = complained_of(result, paths, check)
        # Confirm it in one ordinary file: a linter may fix an import everywhere but in __init__.py.
        one = [min(paths, key=lambda path: ("__" in path, path not in named))]
        alone = (
            await self._trial.run_on(self._trial.planted(one, text), quick, folder)
            if len(paths) > 1
            else result
        )
        if not (alone and alone.failed):
            return None

        async def in_new_file(content: str) -> str:
            path = posixpath.join(posixpath.dirname(one[0]), f"extra_{posixpath.basename(one[0])}")
            said = await self._trial.run_on({path: Blob("100644", content.encode())}, quick, folder)
            return "passed" if said and said.passed else "rejected" if said and said.failed else ""

        if await stock.is_only_out_of_place(text, in_new_file):
            return None
        # If harmless text of the same shape fails too, only this very text is known to be rejected.
        control = await self._trial.run_on(self._trial.planted(one, tame), argv, folder)
        is_specific = bool(control and control.passed)
        # A linter that fixes files names only those that it cannot fix, and then the names tell nothing.
        if one[0] in named:
            surface = without(surface, lambda path: path not in named, self._files, paths)
        options = Options(sample=text, pattern=stock.pattern if is_specific else "")
        return (surface, options) if is_specific or named else None

    def _places(self, stock: Stock, surface: Surface) -> list[str]:
        def takes(path: str) -> bool:
            fits = suffix(path) in stock.suffixes if stock.suffixes else comment(path, "") is not None
            return fits and not re.search(r"\.d\.[cm]?ts$|[^\w./@+-]", path, re.A)

        return spread(filter(takes, guarded(surface, self._files)), MOST_PLANTED)


def complained_of(result: Result, paths: Sequence[str], check: Check) -> list[str]:
    """The planted files that the tool complained of. Nothing, if its output is not all there."""
    output = without_colours((result.stdout + b"\n" + result.stderr).decode(errors="replace"))
    cut_short = check.tool.draft.cut_short
    if max(len(result.stdout), len(result.stderr)) >= KEPT_OUTPUT or (cut_short and cut_short in output):
        return []
    words = {word.removeprefix("./") for word in re.findall(r"[^\s:(\"',\[\]]+", output)}
    return [path for path in paths if {path, relative(path, check.folder)} & words]
