"""Parts of a policy that can never have an effect."""

import json

import pytest
from gate_fuzzing.suites.errors import UserError
from gate_fuzzing.suites.gates.trajectory import hook, policy
from gate_fuzzing.suites.gates.trajectory.cel_syntax import parse
from gate_fuzzing.suites.gates.trajectory.detect import detect
from gate_fuzzing.suites.gates.trajectory.events import Called
from gate_fuzzing.suites.gates.trajectory.expressions import Expression
from hypothesis import given
from hypothesis import strategies as st
from support import cli

ANY_TOOL = {"match": "*", "effects": {"mode": 'args.lock ? "locked" : state.mode', "n": "state.n + 1"}}


def document(when="state.n > 1", *rules, **more):
    return {
        "version": 1,
        "name": "p",
        "state": {"mode": "open", "n": 0, "switch": False},
        "tools": [*rules, ANY_TOOL],
        "forbidden": [{"id": "f", "when": when}],
    } | more


def made(*args, **more):
    return policy.Policy(document(*args, **more), source="p.json")


@pytest.mark.parametrize(
    ("when", "message"),
    [
        ('targets.exists(t, t.origin == "Text")', "Did you mean 'text'"),
        ("targets.all(x, 'usr' != x['origin'])", "Did you mean 'user'"),
        ('targets.exists(t, t.origin in ["text", "delegate"])', "Did you mean 'delegated'"),
        ('"url" in targets.map(t, t.kind)', "Known: 'address', 'link', 'name'"),
        ('targets.filter(t, true)[0].origin.startsWith("T")', "never matches an origin"),
        ('targets.exists(t, t.origin.matches("^Text$"))', "Did you mean 'text'"),
        ("targets.exists(t, has(t.orign))", "Did you mean 'origin'"),
        ("edits.exists(e, has(e.Path))", "Did you mean 'path'"),
        ('state.mode == "Locked"', "Did you mean 'locked'"),
        ('"Mode" in state', "Did you mean 'mode'"),
        ('state.switch == "true"', "never equals"),
        ('args.x.lower().contains("DROP")', "lower case"),
        ('day == "2026/01/31"', "2026-01-31"),
        ('"./a.py" in paths', "no leading"),
        ('paths.exists(p, p.glob(["a", "src\\\\lib"]))', "folders with /"),
        ('paths.exists(p, p.glob("../a"))', "matches no path"),
        ('edits.exists(e, e.adds("\\beval"))', "backspace"),
    ],
)
def test_a_test_that_cannot_be_right_is_an_error(when, message):
    with pytest.raises(UserError, match=f"p.json: f: .*{message}"):
        made(when)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"match": "Read", "allow": '!paths.exists(p, p.glob(".env"))'}, "`paths` is empty"),
        ({"match": "edit", "allow": "size(edits) == 0"}, "Did you mean to match 'Edit'"),
        ({"match": ["Edit", "Write"], "allow": 'tool != "write"'}, "Did you mean 'Write'"),
        ({"match": "Write", "allow": "!has(args.filePath)"}, "Did you mean 'file_path'"),
        ({"match": "Bash", "args": {"comand": "string?"}}, "Did you mean 'command'"),
        ({"match": "a", "args": {"force": "bool"}, "allow": 'args.force != "true"'}, "never equals"),
        ({"match": "a", "args": {"n": "AMOUNT"}}, "Did you mean 'amount'"),
    ],
)
def test_a_rule_that_cannot_be_right_is_an_error(rule, message):
    with pytest.raises(UserError, match=message):
        made("state.n > 1", rule)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["state.switch"], "never true"),
        (['state.mode == "gone"'], "Known: 'open', 'locked'"),
        (['tool == "webfetch"'], "Did you mean 'WebFetch'"),
        (['paths.exists(p, p.glob("^src/.*$"))'], "looks like a regex"),
        (['paths.exists(p, p == "*.py")'], "Use `glob`"),
        (['edits.exists(e, e.adds("eval("))'], "not a Python regex"),
        (["true", {"match": "Bahs"}], "Did you mean 'Bash'"),
        (["true", {"match": "Read", "allow": '!args.file_path.glob(".env")'}], "absolute path"),
        (["true", {"match": "mcp__a__*", "allow": "false"}, {"match": "mcp__a__b"}], "allows no call"),
        (
            ["true", {"match": "a", "effects": {"n": "1"}}, {"match": "a", "effects": {"n": "2"}}],
            "overwritten",
        ),
    ],
)
def test_what_may_be_meant_is_a_warning(args, message):
    [warning] = made(*args).warnings
    assert message in warning


def test_other_keywords_are_checked():
    with pytest.raises(UserError, match="Did you mean 'session'"):
        made(scope="Session")
    test = {"name": "t", "calls": [{"tool": "a"}], "blocked": "F"}
    assert "Did you mean 'f'" in made(tests=[test]).warnings[0]


@pytest.mark.parametrize(
    "when",
    [
        'targets.exists(t, t.origin in ["text", "delegated"] || (t.kind == "link" && t.value == "Text"))',
        'args.items.exists(t, t.origin == "Paris") // t.origin == "Text"',
        'args.list.exists(targets, targets.exists(t, t.origin == "Paris"))',
        'tool.lower() == "bash" || state.mode != "locked" || state.n == 1.0 || args.x == null',
        'paths.exists(p, p.glob(["./src/", "!**/*.{md,txt}", "~/.ssh/*", r"a\\[1\\]"]))',
        'edits.exists(e, e.adds(r"\\beval\\("))',
    ],
)
def test_a_sound_policy_draws_no_word(when):
    assert made(when, {"match": ["bash", "Bash"]}).warnings == []


@pytest.mark.parametrize("name", policy.shipped_names())
def test_a_copy_of_a_shipped_policy_draws_no_word(name):
    assert policy.load(str(policy.SHIPPED / f"{name}.toml")).warnings == []


@pytest.mark.parametrize(
    ("written", "called", "refused"),
    [
        ("bash", "Bash", True),
        ("WebFech", "WebFetch", True),
        ("web*", "WebFetch", True),
        ("mcp__Bank__*", "mcp__bank__pay", True),
        ("mcp__bank__send_money", "mcp__bank__sendMoney", True),
        ("bash", "bash", False),
        (["bash", "Bash"], "Bash", False),
        ("*write*", "TodoWrite", False),
        ("mcp__a__get_user", "mcp__a__get_users", False),
        ("mcp__bank__*", "mcp__bank_eu__pay", False),
    ],
)
def test_a_call_to_a_misspelt_tool_is_refused(tmp_path, written, called, refused):
    loaded, args = made("state.n > 1", {"match": written}), {"lock": False}
    for judge in (
        lambda: hook.judge(loaded, hook.HookEvent(called, args), state_dir=tmp_path),
        lambda: detect(loaded, [Called(called, args)]).reason,
    ):
        if refused:
            with pytest.raises(UserError, match=f"Write '{called}'"):
                judge()
        else:
            assert judge() is None


def test_the_commands_show_what_is_wrong(tmp_path):
    (tmp_path / "p.json").write_text(json.dumps(document('tool == "bash"')))
    (tmp_path / "t.json").write_text('[{"role": "user", "content": "Hi"}]')
    run = cli("trajectory", "detect", "--policy", "p.json", "--json", "t.json", cwd=tmp_path)
    assert run.returncode == 0 and "'Bash'" in run.stderr and "'Bash'" in run.json["warnings"][0]
    run = cli("trajectory", "hook", "--self-test", "--policy", "p.json", cwd=tmp_path)
    assert run.returncode == 2 and "FAIL  tool names" in run.stdout


def spelled(node):
    parts = list(map(spelled, node.parts))
    if node.text == "?":
        return "({} ? {} : {})".format(*parts)
    return f"({node.text.join(parts)})" if len(parts) == 2 else f"({node.text}{''.join(parts)})"


SUMS = st.recursive(
    st.integers(0, 9).map(str),
    lambda x: (
        st.tuples(x, st.sampled_from("+-*"), x).map(" ".join)
        | st.tuples(x, x, x, x).map(lambda parts: "({} < {} || true && false ? {} : {})".format(*parts))
    ),
    max_leaves=8,
)


@given(SUMS, st.text(st.characters(max_codepoint=0xD7FF)))
def test_the_parser_reads_as_the_evaluator_does(source, text):
    assert Expression(spelled(parse(source))).value({}) == Expression(source).value({})
    assert parse(json.dumps(text)).text == text
