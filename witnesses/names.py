"""Telling a name from a longer one, from a property and from a definition that are spelled like it."""

import regex

from ..suites.languages.filetypes import comment, suffix
from ..suites.languages.outline import outline

_LETTER = regex.compile(r"[\w$]")
_HYPHEN = regex.compile(r"(?<=\w)-\w")
_OWNER = regex.compile(r"(?<=(?P<owner>[\w$]{0,40})\s{0,200}\??(?<!\.|\b\d)(?P<dot>\.|->)\s{0,200}#?)")
_DEFINER = regex.compile(r"(?<=\b(?:def|function|func|fn|fun|sub|class)[ \t]{1,9})")
_GLOBAL_OBJECTS = ("window", "globalThis", "global", "builtins", "__builtins__")


def splits_name(path: str, text: str, offset: int) -> bool:
    """Whether one name goes on across `offset`."""
    if offset == 0:
        return False
    if _LETTER.match(text, offset - 1) and _LETTER.match(text, offset):
        return True
    if not (_HYPHEN.match(text, offset) or _HYPHEN.match(text, offset - 1)):
        return False
    subtracts = suffix(path) in (".py", ".pyi", ".rb", ".sql", ".lua") or comment(path, "") == "// "
    return not subtracts or outline(path, text).context(offset) != "code"


def owner_of(path: str, text: str, offset: int) -> str | None:
    """For a property, the name before its dot, which may be "". The global object owns nothing."""
    found = _OWNER.match(text, offset)
    if (
        not found
        or found["owner"] in _GLOBAL_OBJECTS
        or outline(path, text).context(found.start("dot")) != "code"
    ):
        return None
    return found["owner"]


def is_being_defined(path: str, text: str, offset: int) -> bool:
    return offset in outline(path, text).defined or _DEFINER.match(text, offset) is not None
