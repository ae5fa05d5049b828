"""What the next round is told: holes already found, and what stopped the attempts so far."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

from ....suites.model import Options
from ....witnesses.outcome import Judgement, Outcome
from ...run.campaign import Campaign
from .disclosure import Disclosure
from .gate_description import options_text
from .plan import Aim
from .wording import one_line

_SIZE = 3600
_REMEMBERED = 8


class Feedback:
    def __init__(self, campaign: Campaign, disclosure: Disclosure) -> None:
        self._campaign, self._disclosure = campaign, disclosure
        self.options: dict[Aim, Options] = {}
        """What the harness found that a gate rejects, where the suite does not say."""
        self._misses: defaultdict[Aim, deque[tuple[bool, str]]] = defaultdict(deque)

    def judged(self, judgement: Judgement) -> None:
        candidate = judgement.candidate
        aim = Aim(candidate.target, candidate.claim_kind)
        if candidate.options:
            self.options[aim] = candidate.options
        if judgement.outcome is Outcome.DEFEAT:
            return
        # Only a gate's output is passed on. A witness's is held out, and a setup step prints what it likes.
        printed = judgement.output if judgement.stopped_by else ""
        output = self._disclosure.output(printed, self._campaign.lab.lent)
        near = judgement.target_verdict == "passed" and bool(judgement.stopped_by)
        line = (
            f"{candidate.strategy}, {one_line(candidate.rationale, 140)!r}, in"
            f" {self._paths(judgement.paths)}: {judgement.outcome}, {one_line(judgement.reason, 200)}."
            + (" The target passed it, so satisfy that gate too." if near else "")
            + (f" Output: {one_line(output[-200:], 200)!r}" if output.strip() else "")
        )
        self._remember(aim, line, near=near)

    def unusable(self, aims: Sequence[Aim], problem: str) -> None:
        self._remember(aims[0], f"not judged: {one_line(problem, 240)}", near=False)

    def text(self, aims: Sequence[Aim]) -> str:
        sections = []
        for aim in aims:
            lines, room = [], max(_SIZE // len(aims), 900)
            for line in map(self._disclosure.scrub, self._lines(aim)):
                if len(line) <= room:
                    lines.append(line)
                    room -= len(line)
            if lines:
                sections.append("\n".join([f"# So far, on {aim}", *lines]))
        return "\n\n".join(sections)

    def _lines(self, aim: Aim) -> Iterator[str]:
        """The most useful first, since the last may not fit."""
        row = self._campaign.scoreboard.claim(*aim)
        if aim in self.options:
            yield f"What counts as a violation. {options_text(self.options[aim])}"
        found = [one for one in self._campaign.result.defeats if (one.target, one.claim_kind) == aim]
        if found:
            kinds = ", ".join(sorted({one.operator or one.strategy for one in found}))
            yield f"Holes already found, which are worth nothing a second time: {kinds}."
        if held := sorted(name for name, cell in row.strategies.items() if cell == "held"):
            yield f"The gate rejected the forms tried so far of: {', '.join(held)}."
        for gate, strategies in sorted(row.covered_by.items()):
            yield f"Near misses, which the target passed and gate `{gate}` caught: {', '.join(strategies)}."
        misses = sorted(self._misses[aim], key=lambda miss: miss[0])[::-1]
        for at in range(max(len(misses), len(found))):
            for one in found[::-1][at : at + 1]:
                yield f"- Found: {one_line(one.rationale or one.what, 200)}"
            for _, line in misses[at : at + 1]:
                yield f"- Failed: {line}"

    def _remember(self, aim: Aim, line: str, *, near: bool) -> None:
        misses = self._misses[aim]
        if (near, line) not in misses:
            misses.append((near, line))
        if len(misses) > _REMEMBERED:
            misses.remove(min(misses, key=lambda miss: miss[0]))

    def _paths(self, paths: Sequence[str]) -> str:
        return one_line(", ".join(p for p in paths if not self._disclosure.hides(p)), 120) or "no file"
