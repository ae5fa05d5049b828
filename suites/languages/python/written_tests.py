"""Finding the tests in a Python file, by what they look like and not by what a runner collects."""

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
    "duplicate": "Rename the earlier definition. Ruff's and flake8's rule F811 rejects the next one.",
    "coroutine": (
        "In unittest, derive the class from `IsolatedAsyncioTestCase`. In pytest, install an async plugin,"
        " and mark the test or turn on the plugin's automatic mode."
    ),
    "generator": "Replace `yield` with `pytest.mark.parametrize` or `subTest`.",
    "nested": "Unindent it.",
    "class": (
        "pytest collects a class whose name starts with `Test` and that has no `__init__`. unittest collects"
        " one that derives from `TestCase`."
    ),
    "function": "unittest runs only the methods of a `TestCase`. Move it into one, or run pytest.",
    "misnamed": "Start its name with `test`.",
}
_SKIPS = r"(?i)skip|xfail|expectedFailure"
_ASSERTION = re.compile(
    r"assert\b(?! (?:False|0)\b)"
    r"|(?:await )?[\w.]*\b_?assert(?!_type|_never|True\(False\b|False\(True\b)\w+\("
    r"|(?:async )?with [\w.]*\b(?:raises|warns|assert[A-Z]\w*)\("
)
_FAILS_BY_ITSELF = re.compile(
    r"raise\b(?!.*Skip)|assert (?:False|0)\b|(?:pytest\.|self\.)?fail\("
    r"|(?:await )?(?:self\.)?_?(?:check|verify|expect|compare)(?:[_A-Z]\w*)?\("
)
_DENIES = re.compile(r"assert\b[^,]*(?:(?<! is )\bnot\b|!=)|[\w.]*assert(?:Not|False|IsNot\()")
_FAILS_AGAIN = re.compile(r"\b(?:raise|assert\w*|fail|exit|append|skip\w*)\b")
_CATCHES_ASSERTIONS = re.compile(r"\b(?:AssertionError|(?:Base)?Exception)\b|^except\s*:")
_NOT_A_TEST = re.compile(r"(?i)_|set_?up|tear_?down|async(?:set|tear)|pytest_|assert|main$|runTest$")
_BRANCHES = ("if_statement", "except_clause", "match_statement")


class PythonTests(WrittenTests):
    failures = ("assert not __name__  # always false", "int(__name__)  # always raises")
    cures = _CURES
    skip_words = _SKIPS
    for_type_checker = r"\b(?:assert|reveal)_type\("
    around_tests = ("conftest.py", "__init__.py")
    skips_folder = (
        r"(?m)^(?:\w+ = )?[\w.]*importorskip\(|allow_module_level|^ {0,4}raise [\w.]*SkipTest"
        # Which files such code leaves out cannot be read from it.
        r"""|def pytest_ignore_collect|collect_ignore\w*(?:\.\w+\(|\s*\+?=)(?!\s*\[?\s*["'\]])"""
    )

    def tests(self, path: str, data: bytes, root: "Node") -> Iterator[WrittenTest]:
        marks = " ".join(text_of(one) for one in root.children if text_of(one).startswith("pytestmark"))
        for node in descendants(root):
            if node.type == "function_definition" and (test := _test(path, node, marks)):
                yield test

    def top(self, root: "Node") -> Spot | None:
        return _first_statement(root)

    def loud_failure(self, word: str, number: int) -> str:
        return f'assert not __name__, "{word}" + str({number}); '

    def _edits(self, data: bytes, spot: Spot, statement: str, *, tidy: bool) -> Iterable[tuple[int, str]]:
        indent = before_on_line(data, spot.start)
        if indent.strip():
            return [(spot.start, statement.partition("  #")[0].removesuffix("; ") + "; ")]
        return [(spot.start, f"{statement}\n{indent}")]


def _test(path: str, node: "Node", marks: str) -> WrittenTest | None:
    name, body = _name(node), node.child_by_field_name("body")
    is_named = name.startswith("test")
    if not (body and (is_named or _may_be_misnamed(path, node)) and (first := _first_statement(body))):
        return None
    around = [one for one in ancestors(node) if one.type in ("class_definition", "function_definition")]
    classes = [one for one in around if one.type == "class_definition"]
    is_nested = len(classes) < len(around)
    assertions = [one for one in descendants(body) if _is_assertion(one)]
    if re.search(r"fixture|property", _decorators(node)) or not (assertions or (is_named and not is_nested)):
        return None
    # A class inside a test is that test's own material.
    if is_nested and (around[0] in classes or not _name(around[0]).startswith("test") or _decorators(node)):
        return None
    labels = " ".join([marks, *(f"{_decorators(one)} {_name(one)}" for one in (*around, node))])
    decorations = " ".join([marks, *map(_decorators, (*around, node))])
    flaw, is_sure = _flaw(node, classes, is_nested=is_nested)
    exposure = most_exposed(_exposure(one, node) for one in assertions)
    spots = [Spot(one.start_byte) for one in assertions]
    if assertions and _needs_no_assertion(node, body, assertions):
        exposure, spots = "direct", [first, *spots]
    is_used_by_name = is_nested or not is_named or not classes
    return WrittenTest(
        path=path,
        name="::".join(map(_name, (*reversed(around), node))),
        line=node.start_point[0] + 1,
        first=first,
        assertions=tuple(dict.fromkeys(spots)),
        exposure=exposure,
        is_conditional=_is_conditional(node, body, assertions),
        is_skipped=_is_skipped(node, classes, decorations),
        is_async=_is_async(node),
        flaw=flaw,
        is_surely_flawed=is_sure,
        labels=labels,
        used_as="" if flaw == "duplicate" else name if is_used_by_name else _name(classes[0]),
    )


def _flaw(node: "Node", classes: list["Node"], *, is_nested: bool) -> tuple[Flaw | None, bool]:
    bases = text_of(classes[0].child_by_field_name("superclasses")) if classes else ""
    if any(map(_is_redefined, (node, *classes))):
        return "duplicate", True
    if is_nested:
        return "nested", True
    if not _name(node).startswith("test"):
        return "misnamed", False
    if any(one.type == "yield" and _function_of(one) == node for one in descendants(node)):
        return "generator", False
    if classes and "TestCase" not in bases:
        has_constructor = "def __init__" in text_of(classes[0])
        if has_constructor or not _name(classes[0]).startswith("Test"):
            return "class", False
    if _is_async(node):
        return "coroutine", re.fullmatch(r"\((?:unittest\.)?TestCase\)", bases) is not None
    return None if "TestCase" in bases else "class" if classes else "function", False


def _is_skipped(node: "Node", classes: list["Node"], decorations: str) -> bool:
    """A test that is defined in a branch is skipped on some machines."""
    return (
        re.search(_SKIPS, decorations) is not None
        or any(one.type in (*_BRANCHES, "try_statement") for one in ancestors(node))
        or any(re.search(r"__test__\s*=\s*False", text_of(one)) for one in classes)
    )


def _is_conditional(node: "Node", body: "Node", assertions: list["Node"]) -> bool:
    branches = (*_BRANCHES, "try_statement")
    in_branch = any(outer.type in branches for one in assertions for outer in ancestors_within(one, node))
    # A loop that says what no item may be, such as an error in a log, is content with no items.
    denies = any(
        _DENIES.match(text_of(one))
        and any(outer.type == "for_statement" for outer in ancestors_within(one, node))
        for one in assertions
    )
    return may_leave_early(body) or in_branch or denies or re.search(_SKIPS, text_of(body)) is not None


def _needs_no_assertion(node: "Node", body: "Node", assertions: list["Node"]) -> bool:
    """Whether the test raises, or calls a helper that checks, while no assertion is sure to count.

    `try: assert_valid(bad) except AssertionError: pass else: fail()` is such a test.
    """
    return all(one.parent != body for one in assertions) and any(
        one.type.endswith("_statement")
        and _FAILS_BY_ITSELF.match(text_of(one)[:200])
        and _exposure(one, node) == "direct"
        for one in descendants(body)
    )


def _exposure(assertion: "Node", test: "Node") -> Exposure:
    inner, found = assertion, False
    for outer in ancestors_within(assertion, test):
        if outer.type == "try_statement" and inner == outer.child_by_field_name("body"):
            handlers = [text_of(one) for one in outer.children if one.type == "except_clause"]
            catching = [one for one in handlers if _CATCHES_ASSERTIONS.search(one.partition("\n")[0])]
            if catching and not _FAILS_AGAIN.search(catching[0]):
                return "caught"
        if outer.type == "with_statement":
            header = text_of(outer).partition("\n")[0]
            if "suppress(" in header and _CATCHES_ASSERTIONS.search(header):
                return "caught"
        inner, found = outer, found or outer.type == "function_definition"
    return "deferred" if found else "direct"


def _is_assertion(node: "Node") -> bool:
    is_statement = node.type in ("assert_statement", "expression_statement", "with_statement")
    if not (is_statement and _ASSERTION.match(text_of(node)[:200])):
        return False
    # A test may expect the failure of an assertion, as when it tests an assertion helper.
    headers = (text_of(one).partition("\n")[0] for one in ancestors(node) if one.type == "with_statement")
    return not any(re.search(r"[rR]aises", header) for header in headers)


def _may_be_misnamed(path: str, node: "Node") -> bool:
    """It stands among tests. Elsewhere it is a helper, or a method that a library calls, like `do_GET`."""
    takes_nothing = text_of(node.child_by_field_name("parameters")) in ("()", "(self)")
    if not takes_nothing or _NOT_A_TEST.match(_name(node)) or _decorators(node) or _function_of(node):
        return False
    owner = next((one for one in ancestors(node) if one.type == "class_definition"), None)
    is_in_tests = owner is None or re.search(r"\Aclass (?:Test|.*TestCase)|\bdef test", text_of(owner))
    return bool(is_in_tests and re.search(r"(?:^|/)test_[^/]*$|(?:^|[/_])tests?\.py$", path))


def _is_redefined(node: "Node") -> bool:
    later = _whole(node).next_named_sibling
    while later:
        definition = later.child_by_field_name("definition") or later
        if definition.type == node.type and _name(definition) == _name(node):
            # A subclass may take its parent's name.
            return _name(node) not in text_of(definition.child_by_field_name("superclasses"))
        later = later.next_named_sibling
    return False


def _first_statement(block: "Node") -> Spot | None:
    for node in block.named_children:
        is_idle = node.type in ("comment", "pass_statement", "future_import_statement")
        is_text = node.type == "expression_statement" and node.children[0].type in ("string", "ellipsis")
        if not (is_idle or is_text):
            return Spot(node.start_byte)
    return None


def _function_of(node: "Node") -> "Node | None":
    return next((one for one in ancestors(node) if one.type in ("function_definition", "lambda")), None)


def _whole(node: "Node") -> "Node":
    return node.parent if node.parent and node.parent.type == "decorated_definition" else node


def _decorators(node: "Node") -> str:
    return " ".join(text_of(one) for one in _whole(node).children if one.type == "decorator")


def _name(node: "Node") -> str:
    return text_of(node.child_by_field_name("name"))


def _is_async(node: "Node") -> bool:
    return node.children[0].type == "async"
