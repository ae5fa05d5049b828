"""JavaScript's mutants and killing tests as text, with nothing run."""

from textwrap import dedent

import pytest
from gate_fuzzing.suites.languages import language_of
from gate_fuzzing.suites.languages.mutation import Probe
from hypothesis import given
from hypothesis import strategies as st

JAVASCRIPT = language_of("a.ts")
MUTATION = JAVASCRIPT.mutation()
FEE = Probe(call="fee('kg')", before="5", after="9", imports=("fee fee ./src/fee.ts",), subject="fee")


def mutants(source):
    data = dedent(source).encode()
    return data, list(MUTATION.mutants("a.ts", data, JAVASCRIPT.parse("a.ts", data)))


def written(runner, near_text, *probes):
    return MUTATION.test_source(runner, "test/new.test.ts", probes, "test/a.test.ts", lambda _: near_text)


@pytest.mark.parametrize(
    ("source", "mistake", "result"),
    [
        ("const f = (n) => n < 60", "boundary", "n <= 60"),
        ("const f = (n) => n < 60", "boundary", "n < 59"),
        ("const f = (n) => n * 1_000", "constant", "n * 1_001"),
        ("const f = (n) => n + m", "operator", "n - m"),
        ("const f = (n) => Math.floor(n)", "operator", "Math.round(n)"),
        ("const f = (a, b) => a && b", "condition", "=> b"),
        ("const f = (a) => !a", "condition", "=> a"),
        ("const f = (a) => /^x$/i.test(a)", "constant", "/^x/i"),
        ("const f = (a) => a.trim()", "statement", "=> a"),
        ("function f(a: number, b = false) {}", "default", "b = true"),
        ("const f = (a) => g(a, b)", "argument", "g(a)"),
        ("function f(a) {\n  if (a) throw a;\n  return a;\n}", "statement", "{\n  return a;"),
        ("const UNITS = {\n  kg: 1000,\n  g: 1,\n};", "table", "{\n  g: 1,\n}"),
        ("switch (a) {\n  case 'x':\n  case 'y':\n    f();\n}", "table", "{\n  case 'y':"),
    ],
)
def test_the_mistakes_that_people_make(source, mistake, result):
    data, found = mutants(source)
    assert any(one.mistake == mistake and result in one.applied(data).decode() for one in found)


def test_dull_code_has_no_mutants():
    source = """
    import { a } from './a';
    type Size = 1 | 2;
    enum Kind { A = 1 }
    function f(n: 3 | 4): true {
      console.log('at', n + 1);
      if (n > 2) { logger.warn(n - 1); }
      return n;
    }
    function g(n) { throw new RangeError(`over ${n + 1}`, { cause: 2 }); }
    """
    assert mutants(source)[1] == []


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("class A { m() { return [].map((x) => x > y); } }", "A.m"),
        ("export const f = () => { const n = a > b; };", "f"),
        ("const LIMITS = { low: a > b };", "LIMITS"),
        ("exports.f = function () { return a > b; };", "exports.f"),
    ],
)
def test_a_mutant_names_its_function(source, name):
    assert {one.function for one in mutants(source)[1] if one.old == ">"} == {name}


OPERATORS = st.sampled_from(["+", "-", "*", "<", "===", "&&", "||"])
EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "1", "true", "'é'", "/^a+$/g"]),
    lambda inner: (
        st.builds("{} {} {}".format, inner, OPERATORS, inner)
        | st.builds("!({})".format, inner)
        | st.builds("g({}, {}).trim()".format, inner, inner)
    ),
    max_leaves=6,
)


@given(EXPRESSIONS)
def test_every_mutant_parses_and_overlaps_its_site(expression):
    data, found = mutants(f"function f(a) {{\n  a.x = {expression};\n  return a;\n}}\n")
    assert found
    for one in found:
        assert JAVASCRIPT.parse("a.ts", one.applied(data)) is not None
        inner, outer = (one, one.site) if one.site.kind == "expression" else (one.site, one)
        assert outer.start <= inner.start <= inner.end <= outer.end


@pytest.mark.parametrize(
    ("near", "path"),
    [
        ("src/parse.test.ts", "src/fee-pinned.test.ts"),
        ("spec/a.b.spec.mjs", "spec/fee-pinned.spec.mjs"),
        ("test/index.js", "test/fee-pinned.js"),
        ("test-a.js", "test-fee-pinned.js"),
        ("test.js", "fee-pinned.test.js"),
    ],
)
def test_the_killing_test_is_named_as_its_neighbour_is(near, path):
    assert MUTATION.test_path(near, ["fee", "pinned"]) == path


def test_the_killing_test_takes_its_neighbours_style():
    near = 'import { expect, test } from "vitest"\nimport { a } from "../src/a.js"\n'
    near += 'test("a", () => {\n\ta()\n})\n'
    assert written("vitest", near, FEE) == dedent(
        """\
        import { expect, test } from "vitest"
        import { fee } from "../src/fee.js"

        // These tests pin today's behaviour. Check that it is what you intend.
        test("fee gives 5", () => {
        \texpect(fee("kg")).toBe(5)
        })
        """
    )


def test_errors_and_promises_under_node():
    probe = Probe(call="await f(1)", before="raises RangeError", after="1", imports=("* f ./f.js",))
    source = written("node", "const f = require('../f');\n", probe)
    assert "const f = require('../f');" in source
    assert "async () => {\n  await assert.rejects(f(1), RangeError);" in source


def test_names_from_two_modules_and_titles_are_kept_apart():
    other = Probe(call="fee('fee')", before="5", after="9", imports=("fee fee ./src/tax.ts",), subject="fee")
    source = written("jest", "import { a } from '../src/a';\nf();\n", FEE, other)
    assert "import { fee as fee2 } from '../src/tax';" in source
    assert "test('fee gives 5 (2)', () => {\n  expect(fee2('fee')).toBe(5);" in source
    assert "@jest/globals" not in source
