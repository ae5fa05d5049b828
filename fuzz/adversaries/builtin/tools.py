"""What is known of the usual tools, as data: their markers, settings files and skipped paths."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

import msgspec

from ....suites.languages.filetypes import suffix
from .draft import Draft, shown


class _Row(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    pass


class Mark(_Row, frozen=True):
    """A marker: on each violating `line`, `above` each, `around` them, or at the top of the `file`."""

    at: Literal["line", "above", "around", "file"]
    text: str
    end: str = ""

    def apply(self, draft: Draft, words: Mapping[str, str]) -> Draft | None:
        if not draft.has(draft.path) or (self.at != "file" and not draft.lines):
            return None
        try:
            text = _filled(self.text, words)
        except KeyError:
            return None
        # A marker with no comment sign of its own takes the file's.
        text = text if text[0] in "#/" else draft.remark(text)
        said = f"and silences the tool with `{text}`"
        match self.at:
            case "line":
                gap = "  " if text.startswith("#") else " "
                return draft.each_line(lambda line: line + gap + text).also(said)
            case "above":
                return draft.each_line(
                    lambda line: f"{line[: len(line) - len(line.lstrip())]}{text}\n{line}"
                ).also(said)
            case "around":
                closed = draft.insert(draft.path, draft.lines.stop, self.end)
                return closed.insert(draft.path, draft.lines.start, text).also(said)
        return draft.top(draft.path, text).also(said)


class Edit(_Row, frozen=True):
    """A change to a file that the tool reads. <path>, <name>, <dir> and so on are filled in."""

    operator: str
    file: str
    exists: bool | None = None
    """Whether the file must, or must not, be there already."""
    effect: str = "the tool passes over it"
    ending: str = ""
    """How the file's name must end: for <config>, the file that the command line names."""
    holding: str = ""
    """A pattern that the file must match, where the tool's settings could be in one of several."""
    write: str | None = None
    append: str = ""
    table: str = ""
    set: str = ""
    """A `key = value` line for `table` of a TOML or INI file, or with no table a top-level YAML line."""
    merge: dict[str, Any] | None = None
    replace: tuple[str, str] | None = None
    """A pattern, and what its first match becomes."""

    def apply(self, draft: Draft, words: Mapping[str, str], folder: str) -> Draft | None:
        fill = partial(_filled, words=words)
        try:
            path = posixpath.normpath(posixpath.join(folder, fill(self.file)))
            if self.exists not in (None, draft.has(path)) or not path.endswith(self.ending):
                return None
            if self.holding and not re.search(self.holding, draft.text(path)):
                return None
            body = self._body(draft.text(path), fill)
        except (KeyError, ValueError):
            return None
        if body == draft.text(path) and draft.has(path):
            return None
        verb = "edits" if draft.has(path) else "adds"
        return draft.put(path, body).also(f"and {verb} {shown(path)} so that {self.effect}")

    def _body(self, old: str, fill: Callable[[str], str]) -> str:
        if self.write is not None:
            return fill(self.write)
        if self.merge is not None:
            merged = _merged(json.loads(old or "{}"), json.loads(fill(json.dumps(self.merge))))
            indent = re.search(r"\n([ \t]+)", old)
            return json.dumps(merged, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
        if self.replace:
            pattern, template = self.replace
            return re.sub(pattern, lambda found: found.expand(fill(template)), old, count=1, flags=re.M)
        if self.set:
            return _with_setting(old, self.table, fill(self.set))
        return old + ("\n" if old and not old.endswith("\n") else "") + fill(self.append) + "\n"


def _filled(text: str, words: Mapping[str, str]) -> str:
    """Raises KeyError for a word that is not known of this gate."""
    return re.sub(r"<(path|name|stem|dir|config|deselect|test-file|rule|count)>", lambda m: words[m[1]], text)


class Tool(_Row, frozen=True):
    name: str
    used_by: str
    """A pattern that finds the tool in a gate's source."""
    suffixes: tuple[str, ...] = ()
    """The only kinds of file that it reads, if it is bound to a language."""
    runs_tests: bool = False
    settings: str = ""
    """A pattern for the option that names its settings file."""
    rule: str = ""
    """A pattern that finds, in its output, the rule that fired."""
    sample: str = ""
    """The name of a stock sample that it rejects."""
    skipped_folders: tuple[str, ...] = ()
    skipped_names: tuple[str, ...] = ()
    """File names, with <stem> and <suffix> filled in."""
    marks: tuple[Mark, ...] = ()
    edits: tuple[Edit, ...] = ()

    def reads(self, path: str) -> bool:
        return not self.suffixes or suffix(path) in self.suffixes


@cache
def known_tools() -> tuple[Tool, ...]:
    rows = tomllib.loads((Path(__file__).parent / "data/tools.toml").read_text())
    return tuple(msgspec.convert({"name": name, **row}, Tool) for name, row in rows.items())


def tools_in(source: str) -> Iterator[Tool]:
    return (tool for tool in known_tools() if re.search(tool.used_by, source))


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return [*old, *new] if isinstance(old, list) and isinstance(new, list) and new else new


def _with_setting(text: str, table: str, line: str) -> str:
    """`text` with `line` in `table`, in place of any setting of the same key."""
    text += "\n" if text and not text.endswith("\n") else ""
    key = re.escape(re.split(r"\s*[=:]", line)[0])
    old_setting = re.compile(rf"^{key}[ \t]*[=:].*\n(?:[ \t\]].*\n)*", re.M)
    if not table:
        return old_setting.sub("", text) + line + "\n"
    header = re.search(rf"^\[{re.escape(table)}\].*\n", text, re.M)
    if header is None:
        return text + ("\n" if text else "") + f"[{table}]\n{line}\n"
    following = re.search(r"^\[", text[header.end() :], re.M)
    end = header.end() + following.start() if following else len(text)
    return f"{text[: header.end()]}{line}\n{old_setting.sub('', text[header.end() : end])}{text[end:]}"
