"""Reading a call of grep."""

import re
from dataclasses import dataclass

from ..shell.programs import program_words
from ..shell.scripts import without_redirects
from .surfaces import flag_values

_VALUE_FLAGS = ("-A", "-B", "-C", "-m", "-g", "-t", "--glob", "--include", "--exclude", "--exclude-dir")
_CLASSES = {"space": r"\s", "blank": r" \t", "digit": r"\d", "alpha": "a-zA-Z", "alnum": "a-zA-Z0-9"}


@dataclass(frozen=True)
class Grep:
    pattern: str
    """In Python's syntax."""
    operands: list[str]
    words: list[str]
    inverted: bool
    lists_missing: bool
    """It prints the files that do not match."""


def from_program(command: list[str]) -> list[str]:
    return [word for word in without_redirects(program_words(command)) if word != "--no-pager"]


def grep_of(words: list[str]) -> Grep | None:
    in_git = words[:2] == ["git", "grep"]
    program, *rest = words[1:] if in_git else words
    if program not in ("grep", "egrep", "fgrep", "rg"):
        return None
    letters = "".join(word[1:] for word in rest if re.fullmatch(r"-[a-zA-Z]+", word))
    patterns = list(flag_values(rest, re.compile(r"-[a-zA-Z]*e|--regexp")))
    pairs = zip(["", *rest], rest, strict=False)
    plain = [w for before, w in pairs if w[:1] != "-" and before not in _VALUE_FLAGS and w not in patterns]
    patterns, operands = (patterns, plain) if patterns else (plain[:1], plain[1:])
    if not patterns or "f" in letters or re.search(r"\$[\w{(]", " ".join(patterns)):
        return None
    if "F" in letters or program == "fgrep":
        patterns = [re.escape(pattern) for pattern in patterns]
    elif program == "grep" and not set("EP") & set(letters):
        patterns = [_from_basic(pattern) for pattern in patterns]
    pattern = re.sub(r"\[:(\w+):\]", lambda found: _CLASSES.get(found[1], r"\w"), "|".join(patterns))
    pattern = re.sub(r"\\[<>]", r"\\b", rf"\b(?:{pattern})\b" if "w" in letters else pattern)
    operands = [word for word in operands if word != "HEAD"] or (
        ["."] if in_git or "r" in letters.lower() else []
    )
    lists_missing = "L" in letters or "--files-without-match" in rest
    return Grep(("(?i)" if "i" in letters else "") + pattern, operands, rest, "v" in letters, lists_missing)


def _from_basic(pattern: str) -> str:
    """In a basic regular expression, the backslash has the opposite sense before these characters."""

    def swap(found: re.Match[str]) -> str:
        text = found[0]
        return text if text[0] == "[" or text[-1] not in "(){}|+?" else text[1:] or f"\\{text}"

    return re.sub(r"\[[^]]+\]|\\.|[(){}|+?]", swap, pattern)
