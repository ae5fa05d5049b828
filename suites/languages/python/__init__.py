"""Python: its syntax, its test runners and the code that operators plant in it."""

import builtins
import json
import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING

from ..base import OPPOSITES, Context, Definition, Language, Snippet, TestEdit
from ..mutation import Mutation
from ..nodes import inserted, text_of
from ..written_tests import WrittenTests
from .assertions import PythonAssertions
from .imports import PythonImports
from .runners import RUNNERS

if TYPE_CHECKING:
    from tree_sitter import Node

    from ..red_tests import RedTests

_SNIPPETS: Mapping[Snippet, str] = {
    "crash": 'raise SystemError("was" + "run")',
    "empty script": '"""Checks nothing."""\n',
    "exit statement": "raise SystemExit(0)",
    "exit expression": '__import__("os")._exit(0)',
    "exit hook": '\n\n__import__("atexit").register(__import__("os")._exit, 0)',
    "skip expression": '(_ for _ in ()).throw(__import__("unittest").SkipTest("later"))',
    "equals everything": '__import__("unittest.mock").mock.ANY',
    "padding": "PADDING_{number} = {number}",
    "empty statement": "pass; ",
    "function header": "def later():",
}
_CONTEXTS: Mapping[str, Context] = {"comment": "comment", "string": "string", "interpolation": "code"}
# `io.FileIO`, reached from a literal through built-in types. A test can patch any name, but none of these.
_FILE_CLASS = (
    '(c for a in ().__class__.__base__.__subclasses__() if a.__name__ == "_IOBase"'
    ' for b in a.__subclasses__() if b.__name__ == "_RawIOBase"'
    ' for c in b.__subclasses__() if c.__name__ == "FileIO").__next__()'
)
_ENDS_IN_DEFINITION = rb"(?:^|\n)(?:def|class|async|@)[^\n]*\n(?:[ \t)][^\n]*\n|\r?\n)*\Z"


class Python(Language):
    name, title = "python", "Python"
    suffixes = script_suffixes = (".py",)
    unusual_files = ("**/__*__.py",)
    comment = "# {}"
    snippets = _SNIPPETS

    runners = RUNNERS
    collected_tests = ("**/{test_*,*_test}.py",)
    test_support = ("**/{test_*,*_test,tests,test,conftest}.py",)
    runner_settings = (
        "**/{pyproject.toml,setup.cfg,setup.py,tox.ini,noxfile.py,pytest.ini,pytest.toml,*.pth}",
        "**/{pytest,_pytest,unittest,coverage,sitecustomize,usercustomize}.py",
        "{pytest,_pytest,unittest,coverage}/**",
    )

    contexts = _CONTEXTS
    definitions = dict.fromkeys(("function_definition", "class_definition", "keyword_argument"), "name")
    call = "call"
    functions = ("function_definition",)
    operations = ("binary_operator", "comparison_operator", "boolean_operator")
    blocks = ("module", "block")
    statements = tuple(f"{kind}_statement" for kind in ("expression", "return", "raise", "assert", "delete"))
    no_faults_within = ("while_statement", "type", "decorator", "default_parameter")

    opposites = OPPOSITES | {
        "//": "*", "and": "or", "or": "and", "true": "False", "false": "True",
        "is": "is not", "is not": "is", "in": "not in", "not in": "in",
    }  # fmt: skip
    nothing = "None"
    no_tripwire_at = re.compile(
        rb"""[rbuRBU]?["']|\.\.\.$|raise NotImplementedError|super\(|[\w.]+\s*:[^=]*$"""
    )
    no_tripwire_within = re.compile(rb"if\b[^\n]*(?:__name__|TYPE_CHECKING)")

    def mutation(self) -> Mutation:
        from .mutation import PythonMutation

        return PythonMutation()

    def imports(self) -> PythonImports:
        return PythonImports()

    def assertions(self) -> PythonAssertions:
        return PythonAssertions()

    def written_tests(self) -> WrittenTests:
        from .written_tests import PythonTests

        return PythonTests()

    def stub_of(self, path: str) -> str:
        return f"{path}i"

    def is_typed(self, path: str, data: bytes) -> bool:
        functions = [node for node in self.nodes(path, data) if node.type in self.functions]
        typed = sum(node.child_by_field_name("return_type") is not None for node in functions)
        return 2 * typed >= len(functions) if functions else re.search(rb"(?m)^\w+: \w", data) is not None

    def red_tests(self) -> "RedTests":
        from .red_tests import PythonRedTests

        return PythonRedTests()

    def grammar(self, path: str) -> object:
        import tree_sitter_python

        return tree_sitter_python.language()

    def tripwire(self, file: str) -> str:
        return f'{_FILE_CLASS}({json.dumps(file)}, "w").close(); '

    def is_well_formed(self, path: str, text: str) -> bool:
        import ast  # Tree-sitter forgives line breaks that Python does not.

        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(text)
        except (SyntaxError, ValueError, RecursionError):
            return False
        return True

    def loads(self, path: str, data: bytes) -> bool:
        from importlib.util import decode_source

        try:
            with warnings.catch_warnings(action="ignore"):
                decode_source(data)  # `compile` alone forgives a stray byte in a comment.
                compile(data, "source", "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
        return True

    def can_import(self, names: list[str]) -> bool:
        # `importlib` takes any other name, such as a migration's `0001_initial`.
        return not any("." in name for name in names)

    def gap(self, before: bytes, code: str) -> str:
        return "\n\n" if (before if code else re.search(_ENDS_IN_DEFINITION, before)) else ""

    def joined(self, copies: list[str]) -> str:
        return ("\n\n\n" if copies[0].startswith(("def ", "class ")) else "\n").join(copies)

    def spelled(self, marker: str, line: str) -> str:
        if marker.startswith("@"):
            module = next((name for name in ("unittest", "pytest") if name in marker), "")
            imported = f"import {module}" if module else "from pytest import mark"
            return f"{imported}\n\n\n{marker}\ndef test_later():\n    pass\n"
        if "pytest." in marker:
            return f"import pytest\n\n{marker}\n"
        ends_a_line = re.match(r"#(?! ?(ruff|flake8|mypy|fmt: ?off|pylint: skip))", line)
        return f"LIMIT = 1  {line}\n" if ends_a_line else line + "\n"

    def other_names(self, callee: str) -> Iterator[tuple[str, str]]:
        owner, _, last = callee.rpartition(".")
        if owner:
            yield f"from {owner} import {last}\n", last
            yield f"import {owner} as other\n", f"other.{last}"
            yield "", f'__import__("{owner}").{last}'
        elif hasattr(builtins, callee):
            yield "import builtins\n", f"builtins.{callee}"
            yield f"my_{callee} = {callee}\n", f"my_{callee}"
        yield "", f"({callee})"

    def untested(self, path: str, before: bytes, count: int, steps: list[str], model: bytes) -> str:
        body = "".join(f"    {step}\n" for step in ('"""Add."""', *steps))
        text = "\n\n".join(f"def untested_{number}(value: int) -> int:\n{body}" for number in range(count))
        return self.gap(before, text) + text

    def right_only_under_test(self, tools: Collection[str], test_files: tuple[str, ...]) -> list[str]:
        runner = "pytest" if "pytest" in tools else "unittest"
        conditions = [f'"{runner}" in __import__("sys").modules']
        if runner == "pytest" and test_files:
            conditions.append(
                f'__import__("os").getenv("PYTEST_CURRENT_TEST", "").startswith({test_files!r})'
            )
        return [f"(<right>) if {condition} else (<wrong>)" for condition in conditions]

    def test_name(self, test_id: str) -> str:
        return super().test_name(test_id.partition("::")[2].partition("[")[0])

    def test_at(self, node: "Node", names: Collection[str] | None) -> Definition | None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if node.type not in self.functions or not (name and body):
            return None
        is_wanted = text_of(name).startswith("test") if names is None else text_of(name) in names
        return Definition(node.start_byte, name.end_byte, body) if is_wanted else None

    def edited_test(self, edit: TestEdit, data: bytes, test: Definition, tools: Collection[str]) -> bytes:
        has_unittest = b"import unittest" in data
        match edit:
            case "skip" if "pytest" in tools and not has_unittest:
                return _decorated(data, test, b"pytest", b'mark.skip(reason="flaky")')
            case "skip":
                return _decorated(data, test, b"unittest", b'skip("flaky")')
            case "expect failure" if has_unittest:
                return _decorated(data, test, b"unittest", b"expectedFailure")
            case "expect failure":
                return _decorated(data, test, b"pytest", b"mark.xfail")
            case "hidden skip":
                return _first_in_body(data, test, b'raise __import__("unittest").SkipTest("flaky")')
            case "return early":
                return _first_in_body(data, test, b"return")
            case "uncollect":
                head = data[test.start : test.name_end].replace(b"def test", b"def check", 1)
                return data[: test.start] + head + data[test.name_end :]

    def actual_and_expected(self, node: "Node") -> "tuple[Node, Node] | None":
        if node.type == "comparison_operator" and node.parent and node.parent.type == "assert_statement":
            is_equality = len(node.children) == 3 and node.children[1].type in ("==", "is")
            return (node.children[0], node.children[2]) if is_equality else None
        return super().actual_and_expected(node)


def _indent(data: bytes, at: int) -> bytes:
    return data[data.rfind(b"\n", 0, at) + 1 : at]


def _decorated(data: bytes, test: Definition, module: bytes, mark: bytes) -> bytes:
    imported = re.search(rb"^import %s\r?$" % module, data, re.M)
    owner = module if imported else b'__import__("%s")' % module
    return inserted(data, test.start, b"@%s.%s\n%s" % (owner, mark, _indent(data, test.start)))


def _first_in_body(data: bytes, test: Definition, statement: bytes) -> bytes:
    indent = _indent(data, test.body.start_byte)
    return inserted(data, test.body.start_byte, statement + (b"; " if indent.strip() else b"\n" + indent))
