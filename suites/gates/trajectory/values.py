"""Works out what each part of a policy's expression can be, and finds tests that always come out the same."""

import re
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from msgspec import Struct

from ..spelling import meant
from .cel_syntax import Node

ORIGINS = ("user", "field", "delegated", "mention", "text", "unknown")
_MACROS = ("all", "exists", "exists_one", "existsOne", "map", "filter")
_TESTS: dict[str, Callable[[str, str], object]] = {
    "==": str.__eq__,
    "startsWith": str.startswith,
    "endsWith": str.endswith,
    "contains": str.__contains__,
}
# A form that strings are known to have: what a text with another form looks like, and the advice.
_FORMS = {
    "path": (r"\A(?:\./|~/)|//", "a path has no leading `./` or `~/`, and no `//`. Use `glob`"),
    "lower": (r"[A-Z]", "`lower()` gives no capital. Write it in lower case"),
    "day": (r"[^\d-]|-\d-|\A\d{1,3}-", "a day is written as 2026-01-31"),
}


class Value(Struct, frozen=True):
    """What is known of a value before any call is made."""

    type: str = "any"  # or string, number, bool, list or map
    name: str = ""  # for messages
    literals: tuple[str, ...] = ()  # the strings written in the policy that it is one of
    choices: tuple[str, ...] = ()  # all the strings that it can be
    form: str = ""  # a key of _FORMS, or `tool`, `absolute` or `stored`
    item: "Value | None" = None
    fields: "Mapping[str, Value] | None" = None


class Listener(Protocol):
    with_warnings: bool

    def error(self, text: str) -> None: ...
    def warn(self, text: str) -> None: ...
    def tools_compared(self, names: list[str], *, of_this_call: bool) -> None: ...
    def argument_read(self, name: str) -> Value: ...


ANY, STRING, NUMBER, BOOL, ARGS = (
    Value(),
    Value("string"),
    Value("number"),
    Value("bool"),
    Value("map", "args"),
)
_PATH = Value("string", "a path", form="path")
_TARGET = {
    "argument": STRING,
    "value": STRING,
    "kind": Value("string", "a target's kind", choices=("address", "link", "name")),
    "origin": Value("string", "an origin", choices=ORIGINS),
    "source": Value("string", "source", form="tool"),
}
FIXED = {
    "tool": Value("string", "tool", form="tool"),
    "args": ARGS,
    "now": NUMBER,
    "day": Value("string", "day", form="day"),
    "true": BOOL,
    "false": BOOL,
    "paths": Value("list", item=_PATH),
    "edits": Value(
        "list", item=Value("map", "an edit", fields={"path": _PATH, "added": STRING, "removed": STRING})
    ),
    "targets": Value("list", item=Value("map", "a target", fields=_TARGET)),
}


def type_of(value: Any) -> str:
    return {str: "string", int: "number", float: "number", bool: "bool", list: "list", dict: "map"}[
        type(value)
    ]


def infer(node: Node, names: Mapping[str, Value], listener: Listener) -> Value:
    """Also tells the listener of each mistake in the expression."""
    kind, text, parts = node
    if kind == "method" and text in _MACROS and len(parts) > 2:
        over = infer(parts[0], names, listener)
        inner = {**names, parts[1].text: over.item or ANY}
        last = [infer(part, inner, listener) for part in parts[2:]][-1]
        return {"map": Value("list", item=last), "filter": Value("list", item=over.item)}.get(text, BOOL)
    values = [infer(part, names, listener) for part in parts]
    match kind, text, values:
        case "string", _, _:
            return Value("string", literals=(text,))
        case "number", _, _:
            return NUMBER
        case "name", _, _:
            return names.get(text, ANY)
        case "list", _, _:
            return Value("list", item=_either(values))
        case "field", _, [owner]:
            return _field(owner, text, listener)
        case "index", _, [owner, key]:
            return _field(owner, key.literals[0], listener) if len(key.literals) == 1 else owner.item or ANY
        case "operator", "==" | "!=", [left, right]:
            _compare("==", left, right, listener)
            _compare("==", right, left, listener)
        case "operator", "in", [left, right]:
            if right.item:
                _compare("==", left, right.item, listener)
                _compare("==", right.item, left, listener)
            for literal in left.literals:
                _field(right, literal, listener)
        case "operator", "?", [_, *branches]:
            return _either(branches)
        case "operator", "!" | "&&" | "||" | "<" | "<=" | ">" | ">=", _:
            pass
        case "method" | "function", _, [subject, *arguments]:
            return _call(text, subject, arguments, listener)
        case _:
            return ANY
    return BOOL


def _either(values: list[Value]) -> Value:
    if not values or any(one.type != values[0].type for one in values):
        return ANY
    if all(one.literals for one in values):
        return Value("string", literals=tuple(text for one in values for text in one.literals))
    return values[0] if all(one == values[0] for one in values) else Value(values[0].type)


def _field(owner: Value, key: str, listener: Listener) -> Value:
    if owner is ARGS:
        return listener.argument_read(key)
    if owner.fields is not None and key not in owner.fields:
        listener.error(f"{owner.name} has no {key!r}.{hint(key, tuple(owner.fields))}")
    return (owner.fields or {}).get(key, ANY)


def _call(function: str, subject: Value, arguments: list[Value], listener: Listener) -> Value:
    match function, arguments:
        case "lower", []:
            if subject.choices:
                return Value(
                    "string", subject.name, choices=tuple(map(str.lower, subject.choices)), form=subject.form
                )
            return Value("string", "the text", form="lower")
        case "size", []:
            return NUMBER
        case "distinct", []:
            return subject
        case "contains", [part] if subject.item:
            _compare("==", subject.item, part, listener)
        case "startsWith" | "endsWith" | "contains", [part] if subject.type == "string":
            _compare(function, subject, part, listener)
        case "matches" | "adds", [pattern]:
            for text in pattern.literals:
                _check_regex(function, text, subject, listener)
        case "glob", [patterns]:
            for text in (patterns.item or patterns).literals:
                _check_glob(text, subject, listener)
    return ANY


def _compare(test: str, subject: Value, other: Value, listener: Listener) -> None:
    if "any" not in (subject.type, other.type) and subject.type != other.type:
        listener.error(
            f"a {subject.type} is compared with a {other.type}, and never equals one. Check the quotes."
        )
        return
    if subject.form == "tool" and other.literals:
        shape = {"==": "{}", "startsWith": "{}*", "endsWith": "*{}", "contains": "*{}*"}[test]
        listener.tools_compared(
            [shape.format(one) for one in other.literals], of_this_call=subject.name == "tool"
        )
    for text in other.literals:
        if subject.choices and not any(_TESTS[test](choice, text) for choice in subject.choices):
            # Stored state may still hold a value that an earlier version of the policy wrote.
            sure = subject.form != "stored" or meant(text, subject.choices)
            (listener.error if sure else listener.warn)(
                f"{text!r} never matches {subject.name}.{hint(text, subject.choices)}"
            )
        elif subject.form in _FORMS and (test in ("==", "startsWith") or subject.form == "lower"):
            odd, advice = _FORMS[subject.form]
            if re.search(odd, text):
                listener.error(f"{text!r} never matches {subject.name}: {advice}.")
        if subject.form in ("path", "absolute") and "*" in text:
            listener.warn(f"in {text!r}, `*` is a plain character. Use `glob`.")
        elif subject.form == "absolute" and test in ("==", "startsWith") and text[:1] not in "/":
            listener.warn(f"{subject.name} is an absolute path, so {text!r} does not match it.")


def _check_regex(function: str, pattern: str, subject: Value, listener: Listener) -> None:
    if "\b" in pattern:
        listener.error(f"in {pattern!r}, CEL reads \\b as a backspace. Write \\\\b, or r before the quote.")
    elif subject.choices or (listener.with_warnings and function == "adds"):
        try:
            regex = re.compile(pattern)
        except (re.error, OverflowError) as error:
            if function == "adds":  # `matches` has the evaluator's own dialect
                listener.warn(f"{pattern!r} is not a Python regex ({error}), so the call is blocked.")
            return
        if subject.choices and not any(map(regex.search, subject.choices)):
            report = listener.warn if subject.form == "stored" else listener.error
            report(f"{pattern!r} never matches {subject.name}.{hint(pattern, subject.choices)}")


def _check_glob(glob: str, subject: Value, listener: Listener) -> None:
    body = glob.removeprefix("!")
    if subject.form == "path" and re.search(r"\A\Z|//|/\.\.?/|\A\.\./", body):
        listener.error(f"the glob {glob!r} matches no path. Write it from the project's root, as in src/**.")
    elif subject.form == "path" and "\\" in body and re.match(r"(?s)(?:[^\\]|\\.)*?\\(?:\w|\*\*)", body):
        listener.error(f"the glob {glob!r} matches no path. Part its folders with /.")
    elif re.search(r"\A\^|\$\Z|\||\A\.\*\\\.", body):
        listener.warn(f"{glob!r} looks like a regex, and is read as a glob.")
    elif "," in body and "{" not in body:
        listener.warn(f"{glob!r} is read as one glob. Pass a list for several.")
    elif subject.form == "absolute" and not body.startswith(("/", "~/", "**")):
        listener.warn(f"{subject.name} is an absolute path, so {glob!r} does not match it. Start with `**/`.")


def hint(word: str, known: tuple[str, ...]) -> str:
    near = meant(word, known)
    return f" Did you mean {near!r}?" if near else f" Known: {', '.join(map(repr, known)) or 'none'}."
