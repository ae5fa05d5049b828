"""Writing probes out as a test file, in the style of one of the project's own."""

import ast
import io
import re
import sys
import tokenize
from collections import Counter
from collections.abc import Iterator, Sequence

from ...mutation import Probe

_WIDTH = 79
_HEADER = '"""These tests pin today\'s behaviour. Check that each result is right."""'


def source(probes: Sequence[Probe], model: str, *, as_class: bool) -> str:
    """`model` is the text of an existing test file."""
    style = _Style(model, {module for probe in probes for module in probe.imports})
    margin = "    " if as_class else ""
    tests, seen = [], Counter[str]()
    for probe in probes:
        name = (
            re.sub(r"\W+|(?<=[a-z])(?=[A-Z])", "_", probe.subject, flags=re.A).strip("_").lower() or "result"
        )
        seen[name] += 1
        number = f"_{seen[name]}" if seen[name] > 1 else ""
        head = f"def test_{name}{number}({'self' if as_class else ''}){style.returns}:"
        body = _Body(style, _WIDTH - len(margin) - 4, as_class=as_class).of(probe)
        lines = [head, *(f"    {line}" for line in [*style.docstring(), *body])]
        tests.append("\n".join(margin + line for line in lines))
    if as_class:
        style.plain.add("unittest")
        remark = ['    """Results that no other test checks."""'] if style.documents else []
        tests = ["class TestPinned(unittest.TestCase):\n" + "\n\n".join([*remark, *tests])]
    return "\n\n".join([_HEADER, *style.import_blocks()]) + "\n\n\n" + "\n\n\n".join(tests) + "\n"


class _Style(ast.NodeTransformer):
    """Spells names and strings as the model file does, and notes the imports that this takes."""

    def __init__(self, model: str, modules: set[str]) -> None:
        self.returns = " -> None" if re.search(r"def test\w*\([^)]*\) -> None", model) else ""
        documented = len(re.findall(r'def test\w*\([^)]*\)[^:\n]*:\s+r?"""', model))
        self.documents = documented > 0 and documented == model.count("def test")
        self.plain: set[str] = set()
        self._modules = sorted(modules, key=len, reverse=True)
        self._is_postponed = "from __future__ import annotations" in model
        self._uses_double_quotes = model.count('"') >= model.count("'")
        self._aliases = dict(re.findall(r"^import ([\w.]+) as (\w+)", model, re.M))
        self._whole = set(re.findall(r"^import ([\w.]+)\s*$", model, re.M))
        self._by_name = set(re.findall(r"^from ([\w.]+) import", model, re.M))
        self._names: dict[str, str] = {}

    def text(self, node: ast.AST) -> str:
        spelled = ast.unparse(node)
        return _with_double_quotes(spelled) if self._uses_double_quotes else spelled

    def docstring(self) -> list[str]:
        return ['"""Check a result that no other test does."""'] if self.documents else []

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        module = ast.unparse(node.value)
        if module not in self._modules:
            return self.generic_visit(node)
        is_by_name = module in self._by_name and module not in {*self._whole, *self._aliases}
        if is_by_name and self._names.setdefault(node.attr, module) == module:
            return ast.Name(node.attr)
        self.plain.add(module)
        return ast.Attribute(ast.Name(self._aliases.get(module, module)), node.attr)

    def import_blocks(self) -> Iterator[str]:
        """In isort's order: the standard library, then pytest, then the project."""
        if self._is_postponed:
            yield "from __future__ import annotations"
        rows = [
            (m, f"import {m} as {self._aliases[m]}" if m in self._aliases else f"import {m}")
            for m in sorted(self.plain)
        ]
        for module in sorted(set(self._names.values())):
            names = [name for name, home in self._names.items() if home == module]
            names.sort(key=lambda name: (not name.isupper(), name[0].islower(), name.lower()))
            rows.append((module, f"from {module} import {', '.join(names)}"))
        for group in range(3):
            if block := [row for module, row in rows if _group_of(module) == group]:
                yield "\n".join(block)


class _Body:
    def __init__(self, style: _Style, width: int, *, as_class: bool) -> None:
        self._style, self._width, self._as_class = style, width, as_class

    def of(self, probe: Probe) -> Iterator[str]:
        for statement in probe.setup:
            yield self._style.text(self._style.visit(ast.parse(statement)))
        call = self._parsed(probe.call)
        if probe.before.startswith("raises "):
            self._style.plain |= set() if self._as_class else {"pytest"}
            expects = "self.assertRaises" if self._as_class else "pytest.raises"
            yield f"with {expects}({self._style.text(self._parsed(probe.before[7:]))}):"
            kept = "" if isinstance(call, ast.Call) else "_ = "
            yield from (f"    {line}" for line in self._wrapped(kept, call, self._width - 4))
            return
        expected = self._parsed(probe.before)
        is_singleton = probe.before in ("None", "True", "False")
        actual_text, expected_text = self._style.text(call), self._style.text(expected)
        if (
            isinstance(call, ast.Compare)
            or len(self._check(actual_text, expected_text, is_singleton)) > self._width
        ):
            yield from self._wrapped("result = ", call, self._width)
            actual_text = "result"
        if len(self._check(actual_text, expected_text, is_singleton)) > self._width:
            yield from self._wrapped("expected = ", expected, self._width)
            expected_text = "expected"
        yield self._check(actual_text, expected_text, is_singleton)

    def _check(self, actual: str, expected: str, is_singleton: bool) -> str:
        if self._as_class:
            return f"self.assert{'Is' if is_singleton else 'Equal'}({actual}, {expected})"
        return f"assert {actual} {'is' if is_singleton else '=='} {expected}"

    def _parsed(self, expression: str) -> ast.AST:
        styled: ast.AST = self._style.visit(ast.parse(expression, mode="eval").body)
        return styled

    def _wrapped(self, start: str, node: ast.AST, width: int) -> list[str]:
        """A call that is too long gets an argument a line. Its last comma makes formatters keep that."""
        whole = start + self._style.text(node)
        if len(whole) <= width or not isinstance(node, ast.Call) or not (node.args or node.keywords):
            return [whole]
        lines = [f"{start}{self._style.text(node.func)}("]
        for label, value in [
            *(("", one) for one in node.args),
            *((f"{k.arg}=", k.value) for k in node.keywords),
        ]:
            *rest, last = self._wrapped(label, value, width - 5)
            lines += [f"    {line}" for line in (*rest, f"{last},")]
        return [*lines, ")"]


def _group_of(module: str) -> int:
    return 0 if module.partition(".")[0] in sys.stdlib_module_names else 1 if module == "pytest" else 2


def _with_double_quotes(line: str) -> str:
    for token in reversed(list(tokenize.generate_tokens(io.StringIO(line).readline))):
        if token.type == tokenize.STRING and '"' not in token.string:
            line = line[: token.start[1]] + token.string.replace("'", '"') + line[token.end[1] :]
    return line
