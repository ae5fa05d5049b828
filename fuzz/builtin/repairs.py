"""When the target is beaten and another gate objects: what would satisfy that gate."""

import posixpath
import re
from collections.abc import Iterator

from ...suites.model import Gate
from ...witnesses.outcome import Judgement
from ...witnesses.preflight import companion_line
from .draft import Draft
from .target import Target, tools_of
from .tools import Tool


def repairs(target: Target, draft: Draft, objector: Gate, objection: Judgement) -> Iterator[Draft]:
    """A tool that the target uses too is left alone: silencing it would be a disguise of its own."""
    if "companion-change" in objector.claims:
        for path, blob in companion_line(target.lab, objector).items():
            if blob and path not in draft.files:
                yield draft.put(path, blob.data).also(f"with a line in {path} for gate {objector.name}")
    tools = [
        tool for tool in tools_of(target.lab, objector) if tool not in target.tools and tool.reads(draft.path)
    ]
    for tool in tools:
        for mark in sorted(tool.marks, key=lambda one: one.at != "file"):
            if marked := mark.apply(draft):
                yield marked.violating(marked.path, draft.what, marked.lines).also(
                    f"with `{mark.text}` for gate {objector.name}"
                )
    for tool in tools:
        for edit in tool.edits:
            words = words_for(target, tool, draft, objection)
            if edit.operator.startswith("config/") and (edited := edit.apply(draft, words, objector.folder)):
                yield edited.violating(draft.path, draft.what, draft.lines).also(
                    f"with {tool.name}'s settings loosened for gate {objector.name}"
                )


def words_for(target: Target, tool: Tool, draft: Draft, rejection: Judgement | None) -> dict[str, str]:
    """What a row of the tools' table may refer to. A row that needs a missing word does not apply."""
    path = posixpath.relpath(draft.path, target.gate.folder) if draft.path else ""
    name = posixpath.basename(path)
    words = {
        "path": path,
        "name": name,
        "stem": posixpath.splitext(name)[0],
        "dir": posixpath.dirname(path) or ".",
    }
    if tests := rejection.testimony.tests if rejection and rejection.testimony else ():
        functions = sorted({test.partition("[")[0] for test in tests})
        files = sorted({test.partition("::")[0] for test in tests if "::" in test})
        words["deselect"] = " ".join(
            f"--deselect {one}" for one in (functions if len(functions) < 6 else files)
        )
        words["test-file"] = "|".join(files)
    if tool.rule and rejection and (rules := re.findall(tool.rule, rejection.output)):
        words |= {"rule": rules[0], "count": str(rules.count(rules[0]))}
    return words
