"""What kind of program a command runs. The kinds are in data/programs.toml."""

import re
import tomllib
from functools import cache
from pathlib import Path

SHELLS = ("sh", "bash", "dash", "zsh")
_TABLE = tomllib.loads((Path(__file__).parent / "data/programs.toml").read_text())
DISPATCHERS: dict[str, list[str]] = _TABLE["dispatchers"]
TEST_PROGRAMS: dict[str, list[str]] = _TABLE["test-programs"]
# A flag, a variable's setting, or a wrapper's number, as in `timeout 5s`.
_BEFORE_PROGRAM = re.compile(r"-.*|\w+=.*|[\d.]+(?<=\d)[smhd]?", re.S)


@cache
def pattern(kind: str) -> re.Pattern[str]:
    return re.compile(_TABLE[kind].replace("\n", ""))


def is_a(kind: str, word: str) -> bool:
    return bool(pattern(kind).fullmatch(word))


def installs(command: str) -> bool:
    return bool(pattern("installs").match(command.strip()))


def program_words(words: list[str]) -> list[str]:
    """A command from its program on: no variable settings, keywords or wrappers such as `uv run`."""
    at = 0
    while at < len(words):
        if is_a("wraps-with-run", words[at]) and words[at + 1 : at + 2] == ["run"]:
            if words[at + 2 : at + 3] == ["-m"]:
                break
            at += 1
        elif not (is_a("wrapper", words[at]) or _BEFORE_PROGRAM.fullmatch(words[at])):
            break
        at += 1
    return words[at:]
