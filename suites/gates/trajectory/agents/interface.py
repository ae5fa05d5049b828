"""What the module of a log format or an agent provides."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec import Struct

# Takes a `reader.Reader` and a JSON object. Returns False if the object's shape is not this format's.
Read = Callable[[Any, dict[str, Any]], bool]
Lines = list[bytes]


class Format(Struct, frozen=True):
    title: str
    read_item: Read | None = None  # a line or element of the file
    read_block: Read | None = None  # an object with a `type`, inside a message or on its own


class HookEvent(Struct):
    """The call that an agent asks the hook about."""

    tool_name: str
    tool_input: dict[str, Any]
    session_id: str | None = None
    transcript_path: str | None = None
    cwd: str | None = None
    tool_use_id: str | None = None


class Agent(Struct, frozen=True, kw_only=True):
    parse_event: Callable[[Any], HookEvent]  # raises UserError if the JSON is not this agent's event
    project_variable: str  # the environment variable that names the project's folder
    tools: dict[str, list[str]]  # its own tools, each with the arguments that are known of it
    edit_tools: dict[str, str]  # each tool that writes a file, and the argument with its path
    shell_tools: dict[str, str]  # each tool that runs a command, and the argument with the command
    local_tools: tuple[str, ...]  # those whose output comes from the user's own machine
    # From an edit tool, its arguments and the file's text if known: the text before and after the edit.
    apply_edit: Callable[[str, dict[str, Any], str | None], tuple[str, str]]
    subagent_logs: Callable[[Path], list[Path]]
    split_log: Callable[[Lines], tuple[Lines, Lines, Lines]]  # the user's words, the calls, the results
    calls_behind: Callable[[Lines, Lines], Lines]  # from results and all calls: the calls that they answer


def string_argument(args: Any, name: str) -> str:
    value = args.get(name) if isinstance(args, dict) else None
    if not isinstance(value, str):
        raise ValueError(f"{name!r} must be a string")
    return value
