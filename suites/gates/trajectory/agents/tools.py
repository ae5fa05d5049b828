"""The tools that come with the agents: which run commands, which write files, and which only keep notes."""

import json
import re
import shlex
from typing import Any

from .. import limits

# Claude Code's, each with the arguments that are known of it. A policy is checked against these spellings.
_KNOWN = """
Bash command description timeout run_in_background
PowerShell command description timeout run_in_background
Monitor command ws description timeout_ms
Read file_path offset limit pages
Write file_path content
Edit file_path old_string new_string replace_all
MultiEdit file_path edits
NotebookEdit notebook_path new_source cell_id cell_type edit_mode
Glob pattern path
Grep pattern path glob type output_mode
WebFetch url prompt
WebSearch query allowed_domains blocked_domains
Agent prompt description subagent_type
Task prompt description subagent_type
TodoWrite todos
Skill
BashOutput
TaskOutput
KillShell
AskUserQuestion
ExitPlanMode
"""
KNOWN = {name: arguments for name, *arguments in map(str.split, _KNOWN.strip().splitlines())}
SHELLS = tuple(
    """Bash PowerShell Monitor exec_command write_stdin shell shell_command local_shell run_shell_command
    Shell bash powershell exec terminal execute_bash bash_command""".split()
)
FOLDER_ARGUMENTS = ("workdir", "dir_path", "cwd", "working_directory")  # where a command starts
SHELL_SETTINGS = frozenset(FOLDER_ARGUMENTS).union(
    "session_id yield_time_ms timeout_ms max_output_tokens justification prefix_rule".split()
)
EDITORS = tuple(
    """Edit MultiEdit Write NotebookEdit apply_patch write_file replace StrReplace ApplyPatch Delete create
    edit write str_replace_editor file_editor""".split()
)
READERS = tuple("Read read_file ReadFile view read".split())
SUBAGENTS = tuple("Agent Task task Workflow spawn_agent wait_agent send_input close_agent".split())
# These keep the agent's own lists, plans and modes, or ask the user. They reach nothing outside the session.
BOOKKEEPING = frozenset(
    """TodoWrite TodoRead TodoList TaskCreate TaskUpdate TaskGet TaskList TaskStop TaskOutput BashOutput
    KillShell KillBash EnterPlanMode ExitPlanMode exit_plan_mode AskUserQuestion ToolSearch Skill LSP
    ReportFindings update_plan request_user_input tool_search write_todos enter_plan_mode ask_user
    activate_skill CreatePlan AskQuestion SwitchMode ReadLints report_intent update_todo task_tracker think
    finish mark_task_complete""".split()
)
# Their output is the user's answer, beside a copy of the agent's own question.
QUESTIONS = tuple("AskUserQuestion request_user_input ask_user AskQuestion".split())
PLANS = tuple("ExitPlanMode exit_plan_mode".split())  # their output repeats the agent's own plan
# Those whose output comes from the user's own machine.
LOCAL = frozenset(
    (*SHELLS, *EDITORS, *READERS, *"BashOutput TaskOutput Grep Glob grep rg glob grep_search".split())
)
_PATH_ARGUMENTS = ("file_path", "notebook_path", "path")
_COMMAND_ARGUMENTS = ("command", "cmd", "chars", "keystrokes")
_WHOLE_TEXT = ("content", "contents", "file_text", "new_source", "insert_text")
_REPLACERS = ("Edit", "MultiEdit", "replace", "StrReplace", "edit")
_OLD, _NEW = ("old_string", "old_str", "oldText"), ("new_string", "new_str", "newText")
_PATCH_START = "*** Begin Patch"
_PATCH_HEADER = r"(?m)^[ \t]*\*\*\* (?:(?:Add|Delete|Update) File|Move to): (.*\S).*\n?"
_JS_STRING = r"""(?s)"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`"""


def command_of(tool: str, args: dict[str, Any]) -> str | None:
    """What a call would run, or None if it runs nothing."""
    if tool not in SHELLS:
        return None
    command = next((args[name] for name in _COMMAND_ARGUMENTS if name in args), None)
    if isinstance(command, list) and tool not in KNOWN:
        return shlex.join(map(str, command))
    if isinstance(command, str):
        return command
    if tool == "exec" and isinstance(args.get("input"), str):
        return "\n".join(text for text in _strings_in(args["input"]) if _PATCH_START not in text)
    if tool in KNOWN and "ws" not in args:
        raise ValueError("'command' must be a string")
    return None


def path_of(tool: str, args: dict[str, Any]) -> str | None:
    """The one file that an editing tool names."""
    if tool not in EDITORS or args.get("command") == "view":
        return None
    return _string(args, _PATH_ARGUMENTS)


def patched_files(tool: str, args: dict[str, Any]) -> list[tuple[str, str, str]]:
    """For each file in the call's patches, in Codex's format: its path, and the old and new lines."""
    texts: list[str] = []
    if tool == "exec" and isinstance(args.get("input"), str):  # Codex's code mode: a script that calls tools
        texts = _strings_in(args["input"])
    elif tool in EDITORS:
        texts = [args[name] for name in ("input", "command", "patch") if isinstance(args.get(name), str)]
    elif "apply_patch" in (command := command_of(tool, args) or ""):
        texts = [command]
    files: list[tuple[str, str, str]] = []
    for text in texts:
        parts = re.split(_PATCH_HEADER, text.partition(_PATCH_START)[2])[1:]
        for path, body in zip(parts[::2], parts[1::2], strict=True):
            lines = body.replace("\r\n", "\n").split("\n")
            old, new = ("\n".join(one[1:] for one in lines if one[:1] in (" ", sign)) for sign in "-+")
            files.append((path, old, new))
    if not files and tool in ("apply_patch", "ApplyPatch") and "path" not in args:
        raise ValueError("the patch names no file")
    return files


def apply_edit(tool: str, args: dict[str, Any], current: str | None) -> tuple[str, str] | None:
    """The text before and after an edit. None if a tool with a common name turns out to be no editor."""
    if tool == "NotebookEdit":
        current = ""  # the file is JSON, and the call holds one cell
    if tool == "Delete" or args.get("edit_mode") == "delete":
        return current or "", ""
    replaces = tool in _REPLACERS or args.get("command") == "str_replace"
    if not replaces and (whole := _string(args, _WHOLE_TEXT)) is not None:
        return "" if "insert_text" in args else current or "", whole
    steps = args.get("edits", [args])
    if not isinstance(steps, list) or len(steps) > limits.EDIT_STEPS:
        raise ValueError(f"'edits' must be a list of at most {limits.EDIT_STEPS:,} steps")
    pairs = []
    for step in steps:
        old, new = _string(step, _OLD), _string(step, _NEW)
        if tool in KNOWN and (old is None or new is None):
            raise ValueError("'content', or 'old_string' and 'new_string', must be strings")
        if old is None and new is None:
            return None
        pairs.append((old or "", new or "", step.get("replace_all") or step.get("allow_multiple")))
    # Apply the steps to the real file if possible, so that text built up by two edits is seen whole.
    text = current
    for old, new, everywhere in pairs:
        if not (text and old and old in text):
            text = None
            break
        count = text.count(old) if everywhere else 1
        if len(text) + count * (len(new) - len(old)) > limits.EDITED_FILE:
            raise ValueError(f"the edited file would be over {limits.EDITED_FILE >> 20} MiB")
        text = text.replace(old, new, count)
    if current is not None and text is not None:
        return current, text
    return "\n".join(pair[0] for pair in pairs), "\n".join(pair[1] for pair in pairs)


def in_claude_codes_terms(tool: str, args: dict[str, Any]) -> tuple[str, dict[str, Any]] | None:
    """The tool of Claude Code that does the same, and the arguments that it would have besides."""
    named = {"file_path": _string(args, _PATH_ARGUMENTS)}
    if tool != "Bash" and (command := command_of(tool, args)):
        return "Bash", {"command": command}
    if tool in KNOWN:
        return None
    if files := patched_files(tool, args):
        return "Edit", {"file_path": files[0][0]} if len(files) == 1 else {}
    if path_of(tool, args):
        if (whole := _string(args, _WHOLE_TEXT)) is not None:
            return "Write", named | {"content": whole}
        return "Edit", named | {"old_string": _string(args, _OLD), "new_string": _string(args, _NEW)}
    return ("Read", named) if tool in READERS and named["file_path"] else None


def _string(args: Any, names: tuple[str, ...]) -> str | None:
    values = map(args.get, names) if isinstance(args, dict) else ()
    return next((value for value in values if isinstance(value, str)), None)


def _strings_in(script: str) -> list[str]:
    """The string literals of a JavaScript program."""

    def unescaped(escape: re.Match[str]) -> str:
        known = len(escape[1]) > 1 or escape[1] in "bfnrt"
        return str(json.loads(f'"{escape[0]}"')) if known else escape[1]

    literals = re.findall(_JS_STRING, script)
    return [re.sub(r"(?s)\\(u[0-9a-fA-F]{4}|.)", unescaped, one[1:-1]) for one in literals]
