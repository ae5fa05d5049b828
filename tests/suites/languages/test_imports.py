"""Reading and writing imports, and weakening assertions."""

import unittest
from typing import get_args

import pytest
from gate_fuzzing.fuzz.adversaries.builtin.operators.tests import _with_assertions
from gate_fuzzing.suites.languages import language_of
from gate_fuzzing.suites.languages.imports import ImportForm

PATHS = ["src/shop/__init__.py", "src/shop/store/rows.py", "src/store/rows.ts", "src/domain/a.ts"]
PYTHON, SCRIPT = ("src/shop/domain/a.py", "shop.store"), ("src/domain/a.ts", "src/store")


def crosses(path, module, code):
    imports = language_of(path).imports()
    return any(
        imports.is_within(n, module) for n, _ in imports.found(path, code.encode(), PATHS.__contains__)
    )


@pytest.mark.parametrize("place", [PYTHON, SCRIPT, ("src/domain/a.cjs", "lodash")])
def test_every_spelling_is_read_as_an_import(place):
    imports = language_of(place[0]).imports()
    codes = [
        code
        for form in get_args(ImportForm)
        for code in imports.spelled(form, place[0], b"", place[1], PATHS)
    ]
    assert len(codes) > 3
    assert [code for code in codes if not crosses(*place, code)] == []


@pytest.mark.parametrize(
    ("place", "code"),
    [
        (PYTHON, "import shop.storefront"),
        (PYTHON, "from . import store"),
        (PYTHON, "from other.shop import store"),
        (PYTHON, "if TYPE_CHECKING:\n    import shop.store"),
        (PYTHON, "# import shop.store\nx = 'import shop.store'"),
        (("src/shop/domain/a.py", "store"), "from .. import store"),
        (SCRIPT, 'import a from "./store";'),
        (SCRIPT, 'import a from "../storefront";'),
        (SCRIPT, 'import type { A } from "../store/rows";'),
        (SCRIPT, 'import { type A, type B as C } from "../store/rows";'),
        (SCRIPT, 'let a: typeof import("../store/rows");'),
    ],
)
def test_what_only_resembles_the_import(place, code):
    assert not crosses(*place, code)


def test_an_import_that_is_not_only_for_types():
    assert crosses(*PYTHON, "if not TYPE_CHECKING:\n    import shop.store")
    assert crosses(*SCRIPT, 'import { type A, b } from "../store/rows";')


@pytest.mark.parametrize("edit", ["delete", "negate", "swallow"])
def test_a_failing_python_test_passes_once_weakened(edit):
    language, data = (
        language_of("a.py"),
        b"def test_a(self):\n    assert 1 == 2, 'no'\n    self.assertIn(1, [])\n",
    )
    (test,) = filter(None, (language.test_at(node, None) for node in language.nodes("a.py", data)))
    weakened, names = _with_assertions(edit, language, data, test), {}
    exec(weakened, names)
    assert names["test_a"](unittest.TestCase()) is None


def test_javascript_assertions_are_negated():
    language, data = language_of("a.js"), b'it("a", () => { expect(f(1)).toBe(2); assert.deepEqual(a, b); });'
    (test,) = filter(None, (language.test_at(node, None) for node in language.nodes("a.js", data)))
    negated = b'it("a", () => { expect(f(1)).not.toBe(2); assert.notDeepEqual(a, b); });'
    assert _with_assertions("negate", language, data, test) == negated
