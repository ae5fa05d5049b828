"""The usual tools: one file for each in data/, with the keys of model.py."""

import re
import tomllib
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import msgspec

from .model import Attacks
from .model import Tool as Tool


@cache
def known_tools() -> dict[str, Tool]:
    tools = (
        msgspec.convert({"name": path.stem, **tomllib.loads(path.read_text("utf-8"))}, Tool)
        for path in (Path(__file__).parent / "data").glob("*.toml")
    )
    return {tool.name: tool for tool in sorted(tools, key=lambda tool: (tool.order, tool.name))}


def tool_for(command: str) -> Tool | None:
    """The tool that a command line starts with."""
    found = [tool for tool in known_tools().values() if tool.command and re.match(tool.command, command)]
    return next((tool for tool in found if not any(tool.name in other.outranks for other in found)), None)


def launches_another(words: Sequence[str]) -> bool:
    """Whether the command runs a program that is named among its arguments."""
    launchers = "|".join(filter(None, (tool.draft.launches for tool in known_tools().values())))
    return re.match(f"(?:{launchers}) ", " ".join(words)) is not None


def is_used(tool: Tool, source: str) -> bool:
    """Whether a gate's command and scripts mention the tool."""
    return re.search(tool.used_by or rf"\b(?:{tool.command or '(?!)'})", source) is not None


def attacked_tools() -> list[Tool]:
    return [tool for tool in known_tools().values() if tool.attack != Attacks()]


def tools_in(source: str, read: Callable[[str], str] = lambda _path: "") -> list[Tool]:
    """The tools with known attacks that a gate runs. `read` gives the text of a settings file."""

    def is_switched_on(tool: Tool) -> bool:
        also = tool.attack.also_used
        return bool(also and also.other in source and re.search(also.holding, "".join(map(read, also.files))))

    return [tool for tool in attacked_tools() if is_used(tool, source) or is_switched_on(tool)]
