"""Rule files, globs and the pattern engine."""

import pytest
from gate_fuzzing.suites.errors import UserError
from gate_fuzzing.suites.gates.local import escape
from gate_fuzzing.suites.gates.local.paths import matcher
from gate_fuzzing.suites.gates.patterns import Engine, PatternError, literal
from gate_fuzzing.suites.gates.rules import Rule, parse_rule, render_rule
from gate_fuzzing.suites.reading import decode
from hypothesis import given
from hypothesis import strategies as st

ODD = st.sampled_from([*"ab ,;[]{}\"'\\#!*?-:|>\n\r\t\u00e9\u2028", "\udcff", "---"])
names = st.lists(ODD, min_size=1, max_size=6).map("".join)
texts = st.text(min_size=1, max_size=12) | names.filter(lambda name: "\udcff" not in name)
globs = st.lists(names, min_size=1, max_size=3).map(tuple)
patterns = texts.map(literal)


@pytest.fixture(scope="module")
def engine():
    with Engine(seconds=0.2) as engine:
        yield engine


@given(
    st.builds(
        Rule,
        name=st.just("r"),
        title=st.sampled_from(["", "No: more", "---"]),
        body=st.text().filter(lambda text: "\r" not in text) | st.just("---\nforbid: x\n---\n"),
        applies_to=globs,
        except_=globs | st.just(()),
        frozen=globs,
        allow=st.sampled_from([(), ("add",), ("add", "delete")]),
        frozen_keys=globs.map(lambda items: tuple(f"{item}#tool.x" for item in items)),
        append_only=globs,
        forbid=patterns,
        keep=patterns | st.just(""),
        signature=patterns | st.just(""),
        forbid_path=patterns,
        match_in=st.sampled_from(["", "code"]),
        count_by=st.sampled_from(["", "text", "file"]),
        requires=globs | st.just(("junit",)),
        requires_sibling=globs,
        no_new_suppressions=st.sampled_from([(), ("all",), ("ruff", "mypy")]),
    )
)
def test_a_rule_survives_its_file(rule):
    assert parse_rule("r", decode(render_rule(rule).encode(), source="r.md")) == rule


@given(texts)
def test_a_literal_matches_its_text(engine, text):
    assert engine.search(f"^{literal(text)}$", text)


@given(names)
def test_an_escaped_path_matches_itself_only(name):
    matches = matcher((escape(f"{name}x"),))
    assert matches(f"{name}x")
    assert not matches(f"{name}xx")
    assert not matches(f"z{name}x")


@given(st.lists(ODD | st.sampled_from(["frozen: ", "forbid: ", "\n", "appliesTo: ["])).map("".join))
def test_any_header_is_a_rule_or_a_clear_error(text):
    try:
        assert parse_rule("r", f"---\n{text}\n---\n").name == "r"
    except UserError as error:
        assert str(error).startswith("rule r")


@pytest.mark.parametrize(
    ("value", "items"),
    [
        ("[a, src/*.{js,ts}, b[1,2],]", ("a", "src/*.{js,ts}", "b[1,2]")),
        ("""["a, b", 'c d', "e\\n"]""", ("a, b", "c d", "e\n")),
        ("migrations/**", ("migrations/**",)),
    ],
)
def test_lists(value, items):
    assert parse_rule("r", f"---\nfrozen: {value}\n---").frozen == items


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("frozn: [a]", "Did you mean `frozen`"),
        ("frozen: [a]\nForbid: x", "Did you mean `forbid`"),
        ("forbid: x\napplies_to: [a]", "Did you mean `appliesTo`"),
        ("forbid: x", "`forbid` needs `appliesTo`"),
        ("appliesTo: [a]", "checks nothing"),
        ("frozen:\n  - a", "same line"),
        ("frozen: []", "empty"),
        ("frozen: [a] # why", "must end with ]"),
        ("frozen: [a b]", "commas"),
        ("frozen: [\u201ca\u201d]", "straight"),
        ("frozen: [a{b]", "do not pair up"),
        ("frozen: [a]\n  forbid: x", "margin"),
        ("frozen: [a]\nfrozen: [b]", "twice"),
        ("frozen: [a]\nallow: [new]", "add, edit, delete"),
        ("frozen: [a]\nallow: [Add]", "Did you mean `add`"),
        pytest.param("frozen: [" + "a," * 5001 + "]", "over 5,000 items", id="long list"),
        ("frozen: [a]\nallow: [add, edit, delete]", "checks nothing"),
        ("frozen: [a]\nappliesTo: [b]", "no effect"),
        ("frozenKeys: [pyproject.toml]", "FILE#KEY"),
        ("frozenKeys: [pyproject.toml#[tool.ruff]]", "FILE#KEY"),
        ('frozenKeys: [package.json#scripts."test"]', "FILE#KEY"),
        ("forbid: |\nappliesTo: [a]", "YAML block"),
    ],
)
def test_a_rule_that_would_check_less_than_it_says_is_refused(header, message):
    with pytest.raises(UserError, match=message):
        parse_rule("r", f"---\n{header}\n---\n")


def test_keys_outside_a_header_are_refused():
    with pytest.raises(UserError, match="must open the file"):
        parse_rule("r", "# Title\n---\nfrozen: [a]\n---\n")


@pytest.mark.parametrize("value", ["'x'", "breakpoint  # no debugger"])
def test_a_quoted_or_commented_pattern_warns(value):
    warnings = []
    assert parse_rule("r", f"---\nforbid: {value}\nappliesTo: a\n---", warn=warnings.append).forbid == value
    assert "part of the pattern" in warnings[0]


@pytest.mark.parametrize("text", ["", "Prose.", "---\n---\n", "---\ntitle: Only\n---\n"])
def test_a_rule_with_no_check_warns(text):
    warnings = []
    parse_rule("r", text, warn=warnings.append)
    assert "checks nothing" in warnings[0]


def test_a_runward_rule_is_no_local_rule():
    text = "---\nimpact: HIGH\nphases: [floor]\nrequires: junit\nappliesTo: [a/**]\ntags: [b]\n---\n"
    assert not parse_rule("r", text).is_local


@pytest.mark.parametrize(
    ("pattern", "text", "matches"),
    [
        (r"\d", "\u0663", False),
        ("k", "\u212a", False),
        (r"\s", "\ufeff", True),
        ("\u00e9", "\u00c9", True),
        ("end$", "end\n", False),
        ("(?<=a+)(?<n>b)[^]", "aab\n", True),
    ],
)
def test_the_dialect_is_ecmascript(engine, pattern, text, matches):
    assert engine.search(pattern, text) is matches


def test_a_runaway_is_stopped_and_the_engine_goes_on(engine):
    with pytest.raises(PatternError, match="ran past the limit"):
        engine.search("^(a+)+$", "a" * 60 + "!")
    assert engine.find("b", "\u00e9b") == [(2, 3)]
