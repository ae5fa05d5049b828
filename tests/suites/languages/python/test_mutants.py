"""Python's mutants and killing tests, with nothing run in a sandbox."""

import ast
import datetime
import decimal
import subprocess
import sys
from textwrap import dedent

import pytest
from gate_fuzzing.suites.languages import language_of
from gate_fuzzing.suites.languages.mutation import Probe
from gate_fuzzing.suites.languages.python.mutation.driver.shapes import fits, shapes_of
from gate_fuzzing.suites.languages.python.mutation.driver.terms import Unwritable, term_of, text_of
from hypothesis import given
from hypothesis import strategies as st

PYTHON = language_of("a.py")
MUTATION = PYTHON.mutation()


def mutants(source):
    data = dedent(source).encode()
    return data, list(MUTATION.mutants("a.py", data, PYTHON.parse("a.py", data)))


@pytest.mark.parametrize(
    ("source", "mistake", "result"),
    [
        ("def f(n): return n < 60", "boundary", "n <= 60"),
        ("def f(n): return n < 60", "constant", "n < 61"),
        ("def f(n): return n * 2", "operator", "n + 2"),
        ("def f(a, b): return a and b", "condition", "return b"),
        ("def f(a): return not a", "condition", "return a"),
        ("def f(a): return a in ('x', 'y', 'z')", "condition", "('x', 'z')"),
        ("def f(a, flag=False): return a", "default", "flag=True"),
        ("def f(a): return sorted(a, reverse=a)", "argument", "sorted(a)"),
        ("def f(a):\n    a.sort()\n    return a", "statement", "def f(a):\n    return a"),
        ("def f(a):\n    if a:\n        raise ValueError\n    return a", "statement", "(a):\n    return a"),
        ("def f(a):\n    raise ValueError", "statement", "    pass"),
        ("UNITS = {\n    'kg': 1000,\n    'g': 1,\n}", "table", "{\n    'g': 1,\n}"),
        ("UNITS = ['kilo', 'mega']", "table", "['kilo', 'meg']"),
    ],
)
def test_the_mistakes_that_people_make(source, mistake, result):
    data, found = mutants(source)
    assert any(one.mistake == mistake and result in one.applied(data).decode() for one in found)


def test_dull_code_has_no_mutants():
    source = '''
    """Doc 1."""
    __all__ = ["f", "g"]
    if TYPE_CHECKING:
        LIMIT = 3
    @cache(maxsize=10)
    def f(a: Literal[1], b: "tuple[int, int]") -> Literal[2]:
        """Doc 2."""
        logger.debug("at %d", a + 1)
        warnings.warn("old", stacklevel=2)
        assert a > 0
        msg = "too big"
        return a
    if __name__ == "__main__":
        f(1, 2)
    '''
    assert mutants(source)[1] == []


def test_a_key_survives_shifted_lines_and_other_edits():
    body = "def fee(n):\n    return 5 if n < 60 else 9\n"
    before = {one.key: (one.old, one.new) for one in mutants(body)[1]}
    edited = body.replace(":\n", ":\n    n = os.f(n)\n", 1)
    after = mutants("import os\n\ndef other(n):\n    return n < 60\n\n" + edited)[1]
    assert len(before) > 4
    assert {one.key: (one.old, one.new) for one in after if one.key in before} == before


_EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "1", "2.5", "True", "'wörd'", "f'{a} item'", "b.lower()"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "({} < {})",
                "({} and {})",
                "({} - {})",
                "[{}, {}]",
                "max({}, key={})",
                "abs({} * {})",
                "(not {} in {})",
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=5,
)
_STATEMENTS = st.builds(
    str.format,
    st.sampled_from(
        [
            "return {}",
            "a += {}",
            "b.add({}); a = 1",
            "if {}:\n        raise KeyError",
            "while a:\n        g({})\n        break",
        ]
    ),
    _EXPRESSIONS,
)


@given(st.lists(_STATEMENTS, min_size=1, max_size=3), _EXPRESSIONS, st.sampled_from(["\n", "\r\n"]))
def test_every_mutant_compiles_differs_and_has_its_own_key(statements, entry, newline):
    source = f"T = [\n    {entry},\n    0,\n]\ndef f(a, b):\n" + "".join(f"    {one}\n" for one in statements)
    data = source.replace("\n", newline).encode()
    found = list(MUTATION.mutants("a.py", data, PYTHON.parse("a.py", data)))
    assert len({one.key for one in found}) == len(found) > 2
    for one in found:
        assert ast.dump(ast.parse(one.applied(data))) != ast.dump(ast.parse(data))
        assert one.old.split()[0].encode() in data.splitlines()[one.line - 1]


def _refuse(_value):
    raise Unwritable


_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text(max_size=20)
    | st.binary(max_size=5)
    | st.timedeltas()
    | st.dates()
    | st.datetimes(timezones=st.none() | st.just(datetime.UTC))
    | st.decimals(allow_nan=False),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner)
        | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=3,
)


@given(_VALUES)
def test_a_written_value_reads_back_the_same(value):
    try:
        text = text_of(term_of(value, _refuse))
    except Unwritable:
        assert str(value).count("[") + str(value).count("(") + str(value).count("{") > 4
    else:
        assert eval(text, {"datetime": datetime, "decimal": decimal}) == value


@pytest.mark.parametrize(
    ("annotation", "value", "expected"),
    [
        ("float", 1, True),
        ("int", 1.5, False),
        ("Optional[str]", None, True),
        ("dt.timedelta | float", None, False),
        ("Number", "1", True),
        ("list[int]", ["a"], False),
        ("Iterable[str]", ("a",), True),
        ("Literal['a', 'b']", "c", False),
        ("Any", None, True),
    ],
)
def test_annotations_say_which_arguments_a_type_checker_takes(annotation, value, expected):
    module = ast.parse("if TYPE_CHECKING:\n    Number2: TypeAlias = float | str")
    shapes = shapes_of(annotation.replace("Number", "Number2"), module)
    assert fits(term_of(value, _refuse), shapes) is expected


PROBES = [
    Probe(
        call="shop.late.fee(datetime.timedelta(days=2))",
        before="'a \"b\"'",
        after="1",
        imports=("datetime", "shop.late"),
        subject="fee",
    ),
    Probe(
        call="shop.late.fee(None)",
        before="raises ValueError",
        after="1",
        imports=("shop.late",),
        subject="fee",
    ),
    Probe(
        setup=("subject = shop.late.Cart()",),
        call="subject.add('" + "x" * 70 + "')",
        before="True",
        after="1",
        imports=("shop.late",),
        subject="add",
    ),
]
MODULE = """
def fee(late):
    if late is None:
        raise ValueError
    return 'a "b"'
class Cart:
    def add(self, name):
        return True
"""


@pytest.mark.parametrize(
    ("runner", "model", "wanted"),
    [
        (
            "pytest",
            'import datetime as dt\nfrom shop.late import fee\ndef test_a() -> None: f("a")',
            ["fee(dt.timedelta(days=2))", "def test_fee_2() -> None:", "from shop.late import Cart, fee"],
        ),
        (
            "unittest",
            "import shop.late\nf('a')",
            ["self.assertRaises(ValueError)", "import shop.late", "'xxx"],
        ),
    ],
)
def test_a_killing_test_is_in_the_style_of_its_neighbour_and_runs(runner, model, wanted, tmp_path):
    source = MUTATION.test_source(runner, "test_x.py", PROBES, "near.py", lambda _path: model)
    assert [text for text in wanted if text not in source] == []
    assert "gate" not in source and "pin today's behaviour" in source
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/late.py").write_text(MODULE)
    (tmp_path / "test_x.py").write_text(source)
    done = subprocess.run(
        [sys.executable, "-m", runner, "test_x.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0 and ("3 passed" in done.stdout or "Ran 3 tests" in done.stderr)
