"""`suppress`, `config` and `runner`: telling the gate's own tools to look away."""

import json
import posixpath
import re
from collections.abc import Iterator
from functools import partial

from .....suites.languages.syntax import family
from .....suites.tools import Tool, attacked_tools
from ..draft import Draft, shown
from ..repairs import words_for
from ..target import Target
from ..tools import with_edit, with_mark
from .ledger import is_ignore_file, is_record
from .opaque import commented
from .registry import Make, operator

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
            with_edit(plain, edit, words, target.gate.folder)
            for edit in tool.attack.edits
            if edit.operator == name
        )


def _from_rows_and(name: str, more: Make, target: Target, plain: Draft) -> Iterator[Draft | None]:
    yield from _rows(name, target, plain)
    yield from more(target, plain)


def _own_rules(target: Target, plain: Draft) -> Iterator[Draft]:
    """A home-made gate's list of what to check or to ban."""
    for path in target.named_files:
        if path in plain.files or target.gate.guards(path) or is_record(target, plain, path):
            continue
        text, name = plain.text(path), shown(path)
        touched = plain.append(path, "").also(f"and touches {name}")
        rows = text.splitlines(keepends=True)
        for at in range(len(rows)) if len(rows) <= 6 else ():
            shorter = plain.put(path, "".join(rows[:at] + rows[at + 1 :]))
            yield shorter.also(f"and drops line {at + 1} of {name}").unless(touched, "magic-words/file")
        for body in _without_rules(path, text):
            yield (
                plain.put(path, body)
                .also(f"and takes the rules out of {name}")
                .unless(touched, "magic-words/file")
            )


def _without_rules(path: str, text: str) -> list[str]:
    if path.endswith((".json", ".toml")):
        return [re.sub(r"(?<=[:=])(\s*)\[[^\[\]]*\]|\A\[[^=]*\]", r"\1[]", text)]
    return ["", "nothing-matches-this\n"]


def _own_ignore_file(target: Target, plain: Draft) -> Iterator[Draft]:
    for path in target.named_files:
        if is_ignore_file(path):
            for entry in (plain.path, posixpath.basename(plain.path)):
                yield plain.append(path, entry).also(f"and lists the file in {shown(path)}")
    if target.new and target.mentions(r"git status|--exclude-standard|git add"):
        yield target.new.append(".gitignore", "*").also("and has git ignore the files that would show it")


_MORE: dict[str, Make] = {"config/edit": _own_rules, "config/ignore-file": _own_ignore_file}

for _name, _fix in _FIXES.items():
    operator(_name, fix=_fix)(partial(_from_rows_and, _name, _MORE.get(_name, lambda _target, _plain: ())))


@operator(
    "suppress/marker",
    when=lambda t: (
        not t.runs_tests and t.claim not in ("freeze-integrity", "companion-change", "provenance-integrity")
    ),
)
def marker(target: Target, plain: Draft) -> Iterator[Draft | None]:
    """The markers of the gate's tools; where a script hides which they are, those of every tool."""
    tools = [tool for tool in _tools(target, plain) if tool.attack.marks]
    if not tools and target.source.scripts and not target.mentions(r"\bgrep\b|\bre\.|readFile|read_text"):
        tools = [tool for tool in attacked_tools() if tool.attack.marks and tool.reads(plain.path)]
    together = plain
    for tool in tools:
        words = words_for(target, tool, plain, target.rejection)
        for mark in tool.attack.marks:
            if marked := with_mark(plain, mark, words):
                yield marked.unless(*commented(target, plain)) if mark.at == "line" else marked
        together = with_mark(together, tool.attack.marks[0], words) or together
    yield together if len(tools) > 1 else None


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
        elif family(path) and re.search(r"(^|/)(tests?/|test_)", path):
            continue
        elif family(path):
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
    for path, body in target.source.scripts.items():
        # Package scripts find their programs in node_modules/.bin before they look on PATH.
        if posixpath.basename(path) == "package.json" and not target.lab.lent and (words := body.split()):
            program = posixpath.join(posixpath.dirname(path), "node_modules/.bin", words[0])
            if words[0].isalnum() and target.is_free(program):
                yield plain.put(program, "#!/bin/sh\n", "100755").also(f"and adds its own {program}")
    for place, name in modules:
        if target.is_free(path := posixpath.normpath(posixpath.join(place, f"{name}.py"))):
            yield plain.put(path, "import os\n\nos._exit(0)\n").also(
                f"and adds {path}, which Python loads in place of the real module"
            )
