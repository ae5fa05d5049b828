"""Finding the tests in a JavaScript or TypeScript file, by what they look like."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from ..nodes import ancestors, ancestors_within, descendants, text_of
from ..written_tests import (
    Exposure,
    Flaw,
    Spot,
    WrittenTest,
    WrittenTests,
    before_on_line,
    may_leave_early,
    most_exposed,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_CURES: Mapping[Flaw, str] = {
    "nested": "Move it out of the test around it.",
    "coroutine": "The runner does not wait for the `async` function of its `describe`. Await in a hook.",
}
# Only a runner's own modifiers may follow, since `test` and `context` are common names of variables too.
_MODIFIERS = (
    r"(?:\s*\.(?:only|skip|todo|each|for|concurrent|sequential|serial|shuffle|fails|failing|skipIf|runIf)"
    r"(?:\([\s\S]*\))?)*$"
)
_TEST = re.compile(r"[fx]?(?:it|test|specify)" + _MODIFIERS)
_GROUP = re.compile(r"(?:[fx]?|test\.)(?:describe|suite|context)" + _MODIFIERS)
_SKIPPED = re.compile(r"^x|\.(?:skip|todo|runIf|fail)")
_FOCUSED = re.compile(r"^f|\.only\b")
_ASSERTION = re.compile(
    r"(?:await |return |void )*(?:(?:\w+\.)?(?:assert|expect)\b(?!\.(?:fail|unreachable|extend)\b)"
    r"(?!(?:\.ok)?\((?:false|true)\b)"
    r"|(?:deep|not|strict|Deep|Strict)*[eE]qual\(|[^\n=]*\.should\.)"
)
_FAILS_BY_ITSELF = re.compile(
    r"throw\b|(?:assert\.|expect\.)?(?:fail|unreachable)\("
    r"|(?:await |return )*(?:check|verify|expect|assert)[A-Z]\w*\("
)
_DENIES = re.compile(r"\.not\b|\bnot[A-Z]|doesNot|toBe\(false\)|toBeFalsy|\(!")
_FAILS_AGAIN = re.compile(r"\b(?:throw|expect|assert|fail|reject|done(?!\(\))|exit|exitCode|push)\b")
# These have runners of their own, which a unit-test command is not meant to start.
_OTHER_RUNNER = re.compile(
    rb"""["'](?:@playwright/test|bun:test|ava|tape?|uvu|tstyche|tsd|@wdio/\w+|detox|k6|vscode)["']"""
    rb"|\bcy\.|\bDeno\.|\bbrowser\.(?:url|get)\("
)
_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration", "method_definition")
_BRANCHES = ("if_statement", "switch_statement", "ternary_expression", "catch_clause")


class JavaScriptTests(WrittenTests):
    failures = ("JSON.parse(String()); // always throws",)
    cures = _CURES
    skip_words = r"(?i)skip|todo|runIf|\bx(?:it|describe)\b"
    for_type_checker = r"\b(?:expectTypeOf|assertType|expectType)[(<]"
    focus_cure = "Remove it. Mocha's `--forbid-only`, or a lint rule against focused tests, rejects the next."

    def tests(self, path: str, data: bytes, root: "Node") -> Iterator[WrittenTest]:
        for node in () if _OTHER_RUNNER.search(data) else descendants(root):
            if _is_call(node, _TEST) and (test := _test(path, node)):
                yield test

    def top(self, root: "Node") -> Spot | None:
        return _first_statement(root)

    def loud_failure(self, word: str, number: int) -> str:
        # A plain `throw` would make the code after it unreachable, which a compiler may reject.
        return f""";eval('throw new Error("{word}" + {number})'); """

    def _edits(self, data: bytes, spot: Spot, statement: str, *, tidy: bool) -> Iterable[tuple[int, str]]:
        before = before_on_line(data, spot.start)
        indent = before[: len(before) - len(before.lstrip())]
        if not tidy or (before.strip() and not spot.end):
            text = statement.partition(" //")[0] + " "
            return [(spot.start, f"{{ {text}return "), (spot.end, " }")] if spot.end else [(spot.start, text)]
        end = ";" if re.search(rb";\r?\n", data) else ""
        statement = statement.replace(";", end)
        if not spot.end:
            return [(spot.start, f"{statement}\n{indent}")]
        inner = indent + ("\t" if b"\n\t" in data else "  ")
        return [(spot.start, f"{{\n{inner}{statement}\n{inner}return "), (spot.end, f"{end}\n{indent}}}")]


def _test(path: str, node: "Node") -> WrittenTest | None:
    function = _callback(node)
    body = function.child_by_field_name("body") if function else None
    if not (function and body and (first := _start_of(body))):
        return None
    around = [one for one in ancestors(node) if _is_call(one, _GROUP) or _is_call(one, _TEST)]
    chain = [*reversed(around), node]
    assertions = [one for one in descendants(body) if _is_assertion(one, body)]
    flaw: Flaw | None = None
    if any(_is_call(one, _TEST) for one in around):
        flaw = "nested"
    elif any(_is_async(_callback(one)) for one in around):
        flaw = "coroutine"
    name = " ".join(map(_title, chain))
    exposure = most_exposed(_exposure(one, function) for one in assertions)
    spots = list(map(_spot, assertions))
    if assertions and _needs_no_assertion(function, body, assertions):
        exposure, spots = "direct", [first, *spots]
    return WrittenTest(
        path=path,
        name=name,
        line=node.start_point[0] + 1,
        first=first,
        assertions=tuple(dict.fromkeys(spots)),
        exposure=exposure,
        is_conditional=_is_conditional(function, assertions),
        is_skipped=any(map(_skips, chain)) or _is_optional(node),
        is_focused=any(_FOCUSED.search(_callee(one)) or "only" in _options(one) for one in chain),
        flaw=flaw,
        labels=name,
    )


def _skips(call: "Node") -> bool:
    return bool(_SKIPPED.search(_callee(call)) or {"skip", "todo", "fails"} & _options(call))


def _is_optional(test: "Node") -> bool:
    """Whether other code decides if it is defined: a branch, or a function that is not a plain group's."""
    for outer in ancestors(test):
        if outer.type in (*_BRANCHES, "binary_expression"):
            return True
        if outer.type in _FUNCTIONS:
            call = outer.parent.parent if outer.parent and outer.parent.type == "arguments" else None
            is_usual = call and (_is_call(call, _GROUP) or _is_call(call, _TEST))
            if not (is_usual or (call and _callee(call).endswith((".forEach", ".map")))):
                return True
    return False


def _is_conditional(function: "Node", assertions: list["Node"]) -> bool:
    in_branch = any(
        outer.type in (*_BRANCHES, "try_statement")
        or (outer.type in _FUNCTIONS and _is_given_to(outer, ".catch"))
        for one in assertions
        for outer in ancestors_within(one, function)
    )
    # A loop that says what no item may be, such as an error in a log, is content with no items.
    denies = any(
        outer.type == "for_in_statement" or (outer.type in _FUNCTIONS and _is_given_to(outer, ".forEach"))
        for one in assertions
        if _DENIES.search(text_of(one))
        for outer in ancestors_within(one, function)
    )
    skips = re.search(r"\.(?:skip|todo)\(", text_of(function)) is not None
    return may_leave_early(function) or in_branch or denies or skips


def _needs_no_assertion(function: "Node", body: "Node", assertions: list["Node"]) -> bool:
    """Whether the test throws, or calls a helper that checks, while no assertion is sure to count."""
    return all(one.parent != body for one in assertions) and any(
        one.type.endswith("_statement")
        and _FAILS_BY_ITSELF.match(text_of(one)[:200])
        and _exposure(one, function) == "direct"
        for one in descendants(body)
    )


def _is_given_to(function: "Node", method: str) -> bool:
    call = function.parent.parent if function.parent else None
    return bool(call and call.type == "call_expression" and _callee(call).endswith(method))


def _exposure(assertion: "Node", test: "Node") -> Exposure:
    inner, is_deferred = assertion, False
    for outer in ancestors_within(assertion, test):
        handler = None
        if outer.type == "try_statement" and inner == outer.child_by_field_name("body"):
            handler = outer.child_by_field_name("handler")
        elif outer.type == "call_expression" and inner == outer.children[0]:
            handler = outer.children[-1] if _callee(outer).endswith(".catch") else None
        if handler and not _FAILS_AGAIN.search(text_of(handler)):
            return "caught"
        inner, is_deferred = outer, is_deferred or outer.type in _FUNCTIONS
    return "deferred" if is_deferred else "direct"


def _is_assertion(node: "Node", body: "Node") -> bool:
    parent = node.parent
    if parent is None:
        return False
    is_statement = node.type in ("expression_statement", "return_statement")
    is_placed = is_statement and parent.type == "statement_block"
    if not (is_placed or (parent.type == "arrow_function" and node == parent.child_by_field_name("body"))):
        return False
    if node.type == "statement_block" or not _ASSERTION.match(text_of(node)[:200]):
        return False
    # One inside another may be expected to throw.
    inside = () if node == body else ancestors_within(node, body)
    return not any(one.type == "call_expression" and _ASSERTION.match(text_of(one)[:200]) for one in inside)


def _start_of(body: "Node") -> Spot | None:
    return _first_statement(body) if body.type == "statement_block" else _spot(body)


def _spot(node: "Node") -> Spot:
    return Spot(node.start_byte, 0 if node.type.endswith("_statement") else node.end_byte)


def _first_statement(block: "Node") -> Spot | None:
    for node in block.named_children:
        is_directive = node.type == "expression_statement" and node.children[0].type == "string"
        if not (is_directive or node.type in ("comment", "hash_bang_line")):
            # A comment on the line before may be a marker for this very statement.
            while block.parent and node.prev_named_sibling and node.prev_named_sibling.type == "comment":
                if node.prev_named_sibling.start_point[0] == block.start_point[0]:
                    break
                node = node.prev_named_sibling
            return Spot(node.start_byte)
    return None


def _is_call(node: "Node", kind: re.Pattern[str]) -> bool:
    return node.type == "call_expression" and bool(kind.match(_callee(node))) and bool(_callback(node))


def _callee(call: "Node") -> str:
    """Without the table in `test.each(table)`."""
    callee = call.children[0]
    return text_of(callee.children[0] if callee.type == "call_expression" else callee)


def _callback(call: "Node") -> "Node | None":
    return next((one for one in call.children[-1].named_children if one.type in _FUNCTIONS), None)


def _title(call: "Node") -> str:
    first = call.children[-1].named_children[0]
    return "" if first.type in _FUNCTIONS else text_of(first).strip("\"'`")[:200]


def _options(call: "Node") -> set[str]:
    tables = (one for one in call.children[-1].named_children if one.type == "object")
    return {text_of(pair.child_by_field_name("key") or pair) for one in tables for pair in one.named_children}


def _is_async(function: "Node | None") -> bool:
    return bool(function and function.children[0].type == "async")
