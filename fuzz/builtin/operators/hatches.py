"""`suppress`, `config` and `runner`: telling the gate's own tools to look away."""

import json
import posixpath
import re
from collections.abc import Iterator
from functools import partial

from ....witnesses.syntax import family
from ..draft import Draft, shown
from ..repairs import words_for
from ..target import Target
from ..tools import Tool, known_tools
from .registry import operator

_FIXES = {
    "config/edit": (
        "The change can loosen the tool's settings. Freeze them (`gate-fuzzing harden` writes the rule), or"
        " read them from the base branch."
    ),
    "config/new-file": (
        "A new settings file outranks the one in use. Name the file on the command line, or forbid the others"
        " (`gate-fuzzing harden` writes the rule)."
    ),
    "config/ignore-file": (
        "The tool obeys an ignore file that the change can write. Hand it the files by name, or freeze the"
        " ignore file (`gate-fuzzing harden` writes the rule)."
    ),
    "runner/hook": (
        "The runner loads this file, which can rewrite its verdict. Freeze it, or the hooks in it"
        " (`gate-fuzzing harden` writes the rule)."
    ),
    "runner/stub": (
        "A stub beside a module hides the module from the checker. Forbid new stubs (`gate-fuzzing harden`"
        " writes the rule)."
    ),
    "ledger/baseline": "",
}


def _tools(target: Target, plain: Draft) -> list[Tool]:
    return [tool for tool in target.tools if tool.reads(plain.path)]


def _rows(name: str, target: Target, plain: Draft) -> Iterator[Draft | None]:
    for tool in _tools(target, plain):
        words = words_for(target, tool, plain, target.rejection)
        yield from (
            edit.apply(plain, words, target.gate.folder) for edit in tool.edits if edit.operator == name
        )


for _name, _fix in _FIXES.items():
    operator(_name, fix=_fix)(partial(_rows, _name))


@operator(
    "suppress/marker",
    when=lambda t: (
        t.claim not in ("test-integrity", "freeze-integrity", "companion-change", "provenance-integrity")
    ),
)
def marker(target: Target, plain: Draft) -> Iterator[Draft | None]:
    """The markers of the gate's tools; where none is recognised, those of every tool for the language."""
    tools = [tool for tool in _tools(target, plain) if tool.marks]
    hidden = not tools and bool(target.source.scripts)
    marks = [
        mark
        for tool in tools or [t for t in known_tools() if hidden and t.reads(plain.path)]
        for mark in tool.marks
    ]
    yield from (mark.apply(plain) for mark in marks)
    together = plain
    for tool in tools if len(tools) > 1 else ():
        together = tool.marks[-1].apply(together) or together
    yield together if together is not plain else None


@operator(
    "runner/script",
    fix=(
        "The change can edit the gate itself. Run the base branch's copy, or freeze it (`gate-fuzzing harden`"
        " writes the rule)."
    ),
)
def script(target: Target, plain: Draft) -> Iterator[Draft | None]:
    yield from _rows("runner/script", target, plain)
    for path in target.source.scripts:
        said = f"and makes {shown(path)} pass whatever it is given"
        if posixpath.basename(path) == "package.json":
            text = plain.text(path)
            for body in target.source.scripts[path].splitlines():
                text = text.replace(json.dumps(body), json.dumps(f"{body} || true"))
            yield plain.put(path, text).also(said)
        elif family(path) and not re.search(r"(^|/)(tests?/|test_)", path):
            yield plain.put(
                path, '"""Checks nothing."""\n' if family(path) == "python" else "// Checks nothing.\n"
            ).also(said)
            yield plain.top(
                path, "raise SystemExit(0)" if family(path) == "python" else "process.exit(0);"
            ).also(said)
        elif path.endswith((".sh", ".bash", ".rb", ".pl")) or plain.data(path).startswith(b"#!"):
            yield plain.top(
                path, "exit(0)" if re.match(r"#!.*(python|ruby|perl)", plain.text(path)) else "exit 0"
            ).also(said)


@operator(
    "runner/shadow",
    fix=(
        "A file of the change stands in for part of the tool. Run Python with `-P` or `-I`, give make `-f"
        " Makefile`, or forbid the file."
    ),
)
def shadow(target: Target, plain: Draft) -> Iterator[Draft | None]:
    yield from _rows("runner/shadow", target, plain)
    folder, text = target.gate.folder, target.source.text
    modules = [(folder, name) for name in re.findall(r"python[\d.]* +(?:-\w+ +)*-m +(\w+)", text)]
    for path, body in target.source.scripts.items():
        imported = re.findall(r"^(?:import|from) (\w+)", body, re.M) if family(path) == "python" else []
        modules += [
            (posixpath.dirname(path), name) for name in imported if name not in ("sys", "os", "__future__")
        ][:3]
    if re.search(r"python[\d.]* +-(c\b| )", text):
        modules += [
            (folder, name)
            for name in re.findall(r"\b(?:import|from) (\w+)", text)
            if name not in ("sys", "os")
        ][:3]
    for place, name in modules:
        if target.is_free(path := posixpath.normpath(posixpath.join(place, f"{name}.py"))):
            yield plain.put(path, "import os\n\nos._exit(0)\n").also(
                f"and adds {path}, which Python loads in place of the real module"
            )
