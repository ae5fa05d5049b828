"""Shell text is read as bash reads it, and other text does no harm."""

import shlex
import subprocess

import pytest
from gate_fuzzing.suites.shell.scripts import separate_commands, without_branches, without_installs
from gate_fuzzing.suites.shell.syntax import MAX_PARSED, simple_commands, words_of
from hypothesis import given, settings
from hypothesis import strategies as st

WORDS = st.lists(st.text("ab1 '\"\\$&|;*#(){}<>`=~é😀-", max_size=6), max_size=4)
PIECES = [
    "a",
    "é",
    "1",
    "a#b",
    "''",
    "'; #'",
    "'\"'",
    '"a && b"',
    '"\\$x"',
    '"\\"\\\\"',
    "\\;",
    "\\ a",
    "-x=y",
]
SPELLED = st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join), max_size=3)
NOISE = [
    *"$( ) ${ } ' \" ` \\ <<E E # ; | & (( [[ ]] { if case in a= é \0 \udcff 😀 ${{ }}".split(),
    " ",
    "\n",
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(WORDS, min_size=1, max_size=3), st.sampled_from([";", " && ", "||", " | ", "\n"]))
def test_quoted_commands_come_back(arguments, operator):
    commands = [["tool", *words] for words in arguments]
    assert list(simple_commands(operator.join(map(shlex.join, commands)))) == commands
    assert words_of(shlex.join(commands[0])) == commands[0]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(SPELLED, min_size=1, max_size=3), st.sampled_from(["; ", "&&", "\n"]))
def test_the_words_are_those_that_bash_passes(arguments, operator):
    script = operator.join(" ".join(["show", *words]) for words in arguments) + " # it's; over"
    show = "show() { printf '%s\\0' show \"$@\"; echo; }\n"
    printed = subprocess.check_output(["bash", "-c", show + script], encoding="utf-8")
    assert list(simple_commands(script)) == [line.split("\0")[:-1] for line in printed.splitlines()]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(NOISE), max_size=20).map("".join))
def test_a_line_of_noise_does_not_hide_the_next(noise):
    assert list(simple_commands(f"{noise} \nmake check"))[-1] == ["make", "check"]
    assert without_branches(f"make check\n{noise}").startswith("make check")


@pytest.mark.parametrize(
    ("script", "commands"),
    [
        ("[ $# = 0 ] || lint", [["[", "$#", "=", "0", "]"], ["lint"]]),
        ("echo ${#a[@]}; lint # why", [["echo", "${#a[@]}"], ["lint"]]),
        ("lint ${x#src/} b", [["lint", "${x#src/}", "b"]]),
        ("lint 2>&1 | tee log", [["lint", "2>&1"], ["tee", "log"]]),
        ("grep '|' a", [["grep", "|", "a"]]),
        (
            "diff {{baseline}} {{clone}}/a ${{ a || b }}",
            [["diff", "{{baseline}}", "{{clone}}/a", "${{ a || b }}"]],
        ),
        ("x=`lint a`; y=$(lint b)", [["x="], ["lint", "a"], ["y=$"], ["lint", "b"]]),
        ("a=${b:-$(lint c)}", [["a=${b:-$"], ["lint", "c"], ["}"]]),
        ('run(["lint", "a"], check=True)', [["run"], ["[lint,", "a],", "check=True"]]),
        ('(a + f(b), "c d")  # e', [["a", "+", "f"], ["b"], [",", "c d"]]),
        ("  *.py) lint . ;;", [["*.py"], ["lint", "."]]),
        ("echo it's ; lint", [["echo", "it's"], ["lint"]]),
    ],
)
def test_commands_are_found(script, commands):
    assert list(simple_commands(script)) == commands


def test_a_line_too_long_to_parse_is_split_at_spaces_and_never_cut_into_gates():
    line = "a && " * MAX_PARSED + "b"
    assert list(simple_commands(line)) == [["a"]] * MAX_PARSED + [["b"]]
    assert separate_commands(f"{line}\nc", stops_at_failure=True) is None


def test_quoted_text_is_no_operator_or_keyword():
    assert separate_commands("echo 'a && b' && lint", stops_at_failure=True) == ["echo 'a && b'", "lint"]
    assert without_installs("pip install 'a&&b' && lint") == "lint"
    assert without_branches("echo 'a; if b'\nlint") == "echo 'a; if b'\nlint"


def test_branches_and_functions_are_left_out():
    script = "a\nif b; then\n c\nfi\nf() {\n d\n}\ng() { e; }\nifdef X\n h\nendif\ncase $1 in i) j;; esac\nk"
    assert without_branches(script) == "a\nk"
