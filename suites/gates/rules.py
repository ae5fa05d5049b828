"""A rule, and its Markdown file. Both gates read the same format, so they can share a folder."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import UserError
from . import header

RULES_FOLDER = ".adlc/gate-rules"

# Each key of the header, in the order in which they are written, and its field of `Rule`.
_KEYS = {
    key: "except_" if key == "except" else re.sub("(?=[A-Z])", "_", key).lower()
    for key in "title impact phases signature appliesTo frozen allow frozenKeys appendOnly notIgnored forbid "
    "keep matchIn countBy forbidPath requires requiresSibling noNewSuppressions except".split()
}
_PATTERNS = ("signature", "forbid", "keep", "forbidPath")
_TEXTS = ("title", "impact", "matchIn", "countBy", *_PATTERNS)
_CHOICES = {"allow": ("add", "edit", "delete"), "matchIn": ("code",), "countBy": ("text", "file")}
_OWN_PATHS = ("frozen", "frozenKeys", "appendOnly", "notIgnored")
_LOCAL = (*_OWN_PATHS, "forbid", "keep", "forbidPath", "noNewSuppressions")
_SIGNATURE_KEYS = ("title", "impact", "phases", "signature", "matchIn")
_DESCRIPTIVE = ("impactDescription", "nonScope", "noTerritory", "noPhase", "noAsi", "asi", "tags", "governs")
# Each of these keys has an effect only beside one of those that it lists.
_NEEDS = {
    "forbid": ("appliesTo",),
    "keep": ("appliesTo",),
    "requires": ("appliesTo",),
    "requiresSibling": ("appliesTo",),
    "allow": ("frozen",),
    "countBy": ("forbid", "keep"),
    "matchIn": ("forbid", "keep", "signature"),
}


@dataclass(frozen=True)
class Rule:
    """One rule; docs/local-gate.md explains each key. A rule that makes no sense cannot be built."""

    name: str
    title: str = ""
    body: str = ""
    impact: str = ""
    phases: tuple[str, ...] = ()
    signature: str = ""
    applies_to: tuple[str, ...] = ()
    except_: tuple[str, ...] = ()
    frozen: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    frozen_keys: tuple[str, ...] = ()
    append_only: tuple[str, ...] = ()
    not_ignored: tuple[str, ...] = ()
    forbid: str = ""
    keep: str = ""
    match_in: str = ""
    count_by: str = ""
    forbid_path: str = ""
    requires: tuple[str, ...] = ()
    requires_sibling: tuple[str, ...] = ()
    no_new_suppressions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if problem := _problem(self.header):
            raise UserError(f"rule {self.name}: {problem}")

    @property
    def header(self) -> dict[str, Any]:
        """The keys that are set, as they are spelled in the file."""
        return {key: value for key, field in _KEYS.items() if (value := getattr(self, field))}

    @property
    def is_local(self) -> bool:
        """Whether the local gate has anything to check."""
        return bool(self.requires or self.requires_sibling) or any(key in self.header for key in _LOCAL)

    @property
    def file_name(self) -> str:
        return f"{self.name}.md"


def render_rule(rule: Rule) -> str:
    """The text of the rule's file. `parse_rule` gives the same rule back."""
    lines = [
        f"{key}: {value if key in _TEXTS else header.render_list(value)}"
        for key, value in rule.header.items()
    ]
    return "\n".join(["---", *lines, "---", rule.body])


def parse_rule(
    name: str, text: str, *, signature_only: bool = False, warn: Callable[[str], None] = lambda _: None
) -> Rule:
    """Read a rule file's text, which has LF line ends.

    With `signature_only`, the local gate's keys are left out, and what runward would skip only warns.
    """
    parts = header.split(text)
    if parts is None:
        if name.lower() != "readme" and re.search(rf"^[^\w\n]*+({'|'.join(_KEYS)})[ \t]*:", text, re.M):
            raise UserError(f"rule {name}: its header must open the file, between two lines of `---`.")
        if name.lower() != "readme":
            warn(f"rule {name} has no header, so it checks nothing.")
        return Rule(name, body=text)
    lines, body = parts
    fields: dict[str, Any] = {}
    for line in lines:
        place = f"rule {name}, line {line.number}"
        if flaw := _flaw(line, fields):
            misspelt = line.key not in _KEYS and nearest(
                line.key or line.value.partition(":")[0], _SIGNATURE_KEYS
            )
            if not signature_only or misspelt:
                raise UserError(f"{place}: {flaw}")
            warn(f"{place} is skipped: {flaw}")
        elif line.key and line.key in (_SIGNATURE_KEYS if signature_only else _KEYS):
            try:
                fields[_KEYS[line.key]] = _value(line.key, line.value)
            except ValueError as error:
                raise UserError(f"{place}: in `{line.key}`, {error}.") from None
            if line.key in _PATTERNS and re.fullmatch(r"""(['"`]).*\1|/.*/[gimsu]*""", line.value):
                warn(f"{place}: the quotes or slashes around `{line.key}` are part of the pattern.")
            elif line.key in _PATTERNS and (remark := re.search(r"[\w)\]]\s+(# .*)", line.value)):
                warn(f"{place}: `{remark[1]}` is part of the pattern. Put a comment on its own line.")
            elif line.key in _PATTERNS and (advice := _never_matches(line.key, line.value)):
                warn(f"{place}: in `{line.key}`, {advice}.")
    for key in _keys_in(body, ("signature",) if signature_only else _LOCAL):
        warn(f"rule {name}: `{key}` is below the header, where it is not read. Move it up.")
    if signature_only and not fields.get("signature"):
        fields.pop("match_in", None)
    rule = Rule(name, body=body, **fields)
    if not (signature_only or rule.is_local or rule.signature or rule.phases or rule.impact):
        if rule.applies_to or rule.except_:
            raise UserError(f"rule {name}: it names paths and checks nothing. Add a key such as `forbid`.")
        warn(f"rule {name} checks nothing.")
    return rule


def nearest(word: str, known: Iterable[str], *, cutoff: float = 0.75) -> str:
    """The sentence " Did you mean `x`?", or nothing if no known word is close."""
    import difflib

    by_lower = {one.lower(): one for one in known}
    near = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=cutoff)
    return f" Did you mean `{by_lower[near[0]]}`?" if near else ""


@cache
def report_patterns() -> dict[str, list[str]]:
    import tomllib

    return tomllib.loads((Path(__file__).parent / "data/reports.toml").read_text("utf-8"))


def _never_matches(key: str, pattern: str) -> str | None:
    """Habits from other regex dialects, and from the shell, that ECMAScript accepts and reads otherwise."""
    if key == "forbidPath" and re.match(r"\^(?:\\?/|\\?\.\\?/)", pattern):
        return "no path starts with `/` or `./`. Remove it"
    tokens = re.findall(r"\\[pPku][{<]|\\.|\[(?:\\.|[^\]\\])*+\]?|.", pattern)
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        if token in (r"\A", r"\Z", r"\z", r"\h", r"\Q", r"\p{"):
            return f"`{token}` is read as plain text in ECMAScript. For the ends of a line, write ^ and $"
        if token.startswith("[") and re.search(r"\[:[a-z]+:\]\Z", token):
            return "ECMAScript has no classes such as [:space:]. Write \\s, \\d or \\w"
        if (token == "$" and following.isalnum()) or (token.isalnum() and following == "^"):
            return "a `$` or `^` in the middle of a line never matches. Put a backslash before it"
    return None


def _keys_in(body: str, keys: tuple[str, ...]) -> list[str]:
    """Those that start a line of the text, outside fenced examples."""
    if not any(f"{key}:" in body for key in keys):
        return []
    from .markdown import lines_of

    starts = {
        line.text.partition(": ")[0] for line in lines_of(body) if line.kind == "text" and ": " in line.text
    }
    return [key for key in keys if key in starts]


def _flaw(line: header.Line, seen: dict[str, Any]) -> str | None:
    if line.key is None:
        return "this is not `key: value`. Start each key at the margin, and keep its value on that line."
    if line.key in _KEYS:
        return f"`{line.key}` appears twice. Keep one." if _KEYS[line.key] in seen else None
    if line.key in _DESCRIPTIVE or line.key.startswith("x-"):
        return None
    hint = nearest(line.key, _KEYS, cutoff=0.6) or f" The keys are {', '.join(_KEYS)}."
    return f"there is no key `{line.key}`.{hint} Keys of your own start with `x-`."


def _value(key: str, text: str) -> str | tuple[str, ...]:
    if key == "requires" and text.isalpha() and text in report_patterns():
        return ()  # in runward's rules, `requires` names a kind of report and not a companion file
    if key == "noNewSuppressions" and text.lower() in ("true", "yes"):
        return ("all",)
    value = text if key in _TEXTS else header.parse_list(text)
    may_be_empty = key in ("title", "impact") or (key in ("phases", "appliesTo", "except", "allow") and text)
    if not value and not may_be_empty:
        raise ValueError("the value is empty. Write it on the same line as the key; a list is [a, b]")
    if key in _PATTERNS and text in ("|", "|-", ">-"):
        raise ValueError("a YAML block is not read. Write the pattern on the same line as the key")
    return value


def _problem(keys: dict[str, Any]) -> str | None:
    for key, value in keys.items():
        if key in _TEXTS and (value != value.strip() or re.search("[\n\r\ud800-\udfff]", value)):
            return f"`{key}` must be one line of text with no space at either end."
        if key not in _TEXTS and (not isinstance(value, tuple) or not all(value)):
            return f"`{key}` must be a tuple with no empty item."
        if key in _NEEDS and not any(other in keys for other in _NEEDS[key]):
            return f"`{key}` needs {' or '.join(f'`{other}`' for other in _NEEDS[key])}. Add it."
    for key, choices in _CHOICES.items():
        given = keys.get(key, ())
        for word in [given] if isinstance(given, str) else given:
            if word not in choices:
                return f"`{key}` cannot be {word!r}. It takes: {', '.join(choices)}.{nearest(word, choices)}"
    if set(keys.get("allow", ())) == set(_CHOICES["allow"]):
        return "`allow` lets every change through, so `frozen` checks nothing. Allow less."
    for item in keys.get("frozenKeys", ()):
        if not all(item.rpartition("#")) or re.search(r"""#\[[^#]*\]\Z|#[^#]*["'][^#]*\Z""", item):
            return f"in `frozenKeys`, write {item!r} as FILE#KEY, such as pyproject.toml#tool.ruff."
    scoped = ("forbid", "keep", "forbidPath", "requires", "requiresSibling", "noNewSuppressions")
    if "appliesTo" in keys and keys.keys() & _LOCAL and not keys.keys() & scoped:
        return f"`appliesTo` has no effect on {', '.join(_OWN_PATHS)}, which name their own paths."
    return None
