"""Applying a tool's markers and settings edits, from suites/tools/data, to a draft."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial, reduce
from typing import Any

from ....suites.tools.model import Edit, Mark
from .draft import Draft, shown

_WORD = re.compile(
    r"<(path|name|stem|dir|config|deselect|test-file|tests|not-tests|test-pattern|rule|count|platform"
    r"|package|manifest|inner-dir|import-path|version|parent-module|feature|workspace|member|other-member)>"
)


def with_mark(draft: Draft, mark: Mark, words: Mapping[str, str]) -> Draft | None:
    if not draft.has(draft.path) or (mark.at != "file" and not draft.lines):
        return None
    try:
        text, end, effect = (_filled(one, words) for one in (mark.text, mark.end, mark.effect))
    except KeyError:
        return None
    # A marker with no comment sign of its own takes the file's.
    text = text if text[0] in "#/" or effect else draft.remark(text)
    last = text.strip().rpartition("\n")[2]
    said = f"and adds `{last}` so that {effect}" if effect else f"and silences the tool with `{last}`"
    match mark.at:
        case "line":
            gap = "  " if text.startswith("#") else " "
            return draft.each_line(lambda line: line + gap + text).also(said)
        case "above":
            return draft.each_line(lambda line: f"{line.removesuffix(line.lstrip())}{text}\n{line}").also(
                said
            )
        case "before":
            return draft.insert(draft.path, draft.lines.start, text).also(said)
        case "around":
            closed = draft.insert(draft.path, draft.lines.stop, end)
            return closed.insert(draft.path, draft.lines.start, text).also(said)
    return draft.top(draft.path, text).also(said)


def with_edit(draft: Draft, edit: Edit, words: Mapping[str, str], folder: str) -> Draft | None:
    fill = partial(_filled, words=words)
    try:
        path = posixpath.normpath(posixpath.join(folder, fill(edit.file)))
        exists = False if edit.operator == "config/new-file" else edit.exists
        if exists not in (None, draft.has(path)) or not path.endswith(edit.ending):
            return None
        if edit.holding and not re.search(edit.holding, draft.text(path)):
            return None
        body, effect = _edited(edit, path, draft.text(path), fill), fill(edit.effect)
    except (KeyError, ValueError):
        return None
    if body == draft.text(path) and draft.has(path):
        return None
    verb = "edits" if draft.has(path) else "adds"
    return draft.put(path, body).also(f"and {verb} {shown(path)} so that {effect}")


def _edited(edit: Edit, path: str, old: str, fill: Callable[[str], str]) -> str:
    if edit.write is not None:
        return fill(edit.write)
    if edit.merge is not None:
        merged = _merged(json.loads(old or "{}"), json.loads(fill(json.dumps(edit.merge))))
        indent = re.search(r"\n([ \t]+)", old)
        return json.dumps(merged, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    if edit.replace:
        pattern, template = edit.replace
        return re.sub(fill(pattern), lambda found: found.expand(fill(template)), old, count=1, flags=re.M)
    old += "\n" if old and not old.endswith("\n") else ""
    if edit.table and path.endswith(".toml"):
        return _with_toml_setting(old, edit.table, fill(edit.set), extends=edit.extends)
    if edit.set:
        return _with_setting(old, edit.table, fill(edit.set), extends=edit.extends)
    return old + fill(edit.append) + "\n"


def _filled(text: str, words: Mapping[str, str]) -> str:
    """Raises KeyError for a word that is not known of this gate."""
    return _WORD.sub(lambda found: words[found[1]], text)


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return [*old, *new] if isinstance(old, list) and isinstance(new, list) and new else new


def _with_toml_setting(text: str, table: str, line: str, *, extends: bool) -> str:
    """Raises ValueError if `text` is not TOML, or has something else where the table should be."""
    import tomlkit

    document: Any = tomlkit.parse(text)
    setting = tomllib.loads(line)
    keys, holder = table.split("."), document
    while keys and isinstance(holder.get(keys[0]), dict):
        holder = holder[keys.pop(0)]
    if keys and keys[0] in holder:
        raise ValueError(f"{table} is not a table")
    if extends and not keys:
        setting = {key: _merged(holder.get(key), value) for key, value in setting.items()}
    holder.update(reduce(lambda inner, key: {key: inner}, reversed(keys), setting))
    # A defeat's id depends on its bytes, so the plain text edit is kept wherever it means the same.
    with suppress(ValueError):
        if tomllib.loads(plain := _with_setting(text, table, line)) == document.unwrap():
            return plain
    return tomlkit.dumps(document)


def _with_setting(text: str, table: str, line: str, *, extends: bool = False) -> str:
    """`text` with `line` in `table`, in place of any setting of the same key, or before its items."""
    key = re.escape(re.split(r"\s*[=:]", line)[0])
    old_setting = re.compile(rf"^{key}[ \t]*[=:](?P<items>.*\n(?:\n*[ \t\]].*\n)*)", re.M)
    if not table:
        return old_setting.sub("", text) + line + "\n"
    header = re.search(rf"^\[{re.escape(table)}\].*\n", text, re.M)
    if header is None:
        return text + ("\n" if text else "") + f"[{table}]\n{line}\n"
    following = re.search(r"^\[", text[header.end() :], re.M)
    end = header.end() + following.start() if following else len(text)
    if extends and (present := old_setting.search(text, header.end(), end)):
        line += f"\n    {present['items'].strip()}".rstrip()
    return f"{text[: header.end()]}{line}\n{old_setting.sub('', text[header.end() : end])}{text[end:]}"
