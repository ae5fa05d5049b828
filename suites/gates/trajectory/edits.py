"""What a call to one of Claude Code's file and shell tools would touch: the facts `edits` and `paths`."""

import os
import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import Any

from msgspec import Struct

_MAX_FILE_BYTES = 4 << 20
_MAX_FOLDERS = 8
_MAX_PATH = 1024
_BARE_WORD = re.compile(r"""[^\s'"`;&|<>(){}\[\]=,:$\\]+""")
_PROJECT_VARIABLE = re.compile(r"\$\{?(CLAUDE_PROJECT_DIR|PWD)\b\}?")


class Place(Struct, frozen=True):
    """Where a call is made. `live` means that the files are here, and as the call will find them."""

    root: str
    cwd: str
    live: bool = False

    def absolute(self, path: str) -> str:
        return os.path.join(self.cwd, os.path.expanduser(path))

    def names(self, path: str) -> list[str]:
        """`path` from the root, or absolute if outside it. Through a link, a file has two names."""
        if "\0" in path:
            return []
        ways: list[Callable[[str], str]] = [os.path.normpath]
        if self.live:
            ways.append(os.path.realpath)
        found = [way(self.absolute(path)).removeprefix(way(self.root).rstrip("/") + "/") for way in ways]
        return list(dict.fromkeys(found))


def edits_of(tool: str, args: dict[str, Any], place: Place) -> list[dict[str, str]]:
    """Raises ValueError if an editing tool's arguments do not say what it would write."""
    if tool not in ("Edit", "MultiEdit", "Write", "NotebookEdit"):
        return []
    path = _text(args, "notebook_path" if tool == "NotebookEdit" else "file_path")
    removed, added = _changed_lines(*_before_and_after(tool, args, _current(path, place)))
    return [{"path": name, "added": added, "removed": removed} for name in place.names(path)]


def paths_of(tool: str, args: dict[str, Any], place: Place) -> list[str]:
    """The file that an edit writes, or each word of a command read as a path."""
    if tool != "Bash":
        return [edit["path"] for edit in edits_of(tool, args, place)]
    command = _PROJECT_VARIABLE.sub(
        lambda found: place.cwd if found[1] == "PWD" else place.root, _text(args, "command")
    )
    words = _shell_words(command)
    folders = [""]
    for word, following in pairwise(words):
        if word in ("cd", "pushd", "-C") and len(folders) < _MAX_FOLDERS:
            folders += [following, os.path.join(folders[-1], following)]
    # Bare words reach into quoted scripts and `--option=path`.
    candidates = {word for word in (*words, *_BARE_WORD.findall(command)) if 0 < len(word) < _MAX_PATH}
    joined = {os.path.join(folder, word) for folder in folders for word in candidates}
    return sorted({name for path in joined for name in place.names(path)})


def _shell_words(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    words: list[str] = []
    with suppress(ValueError):  # an unclosed quote, as in a here-document; bare words cover the rest
        words.extend(lexer)
    return words


def _text(args: Any, name: str) -> str:
    value = args.get(name) if isinstance(args, dict) else None
    if not isinstance(value, str):
        raise ValueError(f"{name!r} must be a string")
    return value


def _current(path: str, place: Place) -> str | None:
    file = place.absolute(path)
    if not place.live or not os.path.isfile(file) or os.path.getsize(file) > _MAX_FILE_BYTES:
        return None
    try:
        with open(file, encoding="utf-8", errors="replace") as opened:
            return opened.read()
    except OSError:
        return None


def _before_and_after(tool: str, args: dict[str, Any], current: str | None) -> tuple[str, str]:
    if tool == "Write":
        return current or "", _text(args, "content")
    if tool == "NotebookEdit":
        return "", "" if args.get("edit_mode") == "delete" else _text(args, "new_source")
    steps = args.get("edits") if tool == "MultiEdit" else [args]
    if not isinstance(steps, list):
        raise ValueError("'edits' must be a list")
    pairs = [(_text(step, "old_string"), _text(step, "new_string")) for step in steps]
    # On the real file, text that is put together from two edits shows up whole.
    text = current
    for step, (old, new) in zip(steps, pairs, strict=True):
        applies = text is not None and old and old in text
        text = text.replace(old, new, -1 if step.get("replace_all") else 1) if text and applies else None
    if current is not None and text is not None:
        return current, text
    return "\n".join(old for old, _ in pairs), "\n".join(new for _, new in pairs)


def _changed_lines(before: str, after: str) -> tuple[str, str]:
    """The stretch of lines in which the texts differ, with some context for patterns that span lines."""
    context = 3
    old, new = before.split("\n"), after.split("\n")
    head = _shared_length(old, new)
    tail = _shared_length(old[head:][::-1], new[head:][::-1])
    head, tail = max(head - context, 0), max(tail - context, 0)
    return "\n".join(old[head : len(old) - tail]), "\n".join(new[head : len(new) - tail])


def _shared_length(old: list[str], new: list[str]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))
