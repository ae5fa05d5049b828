"""Claude Code: its session logs, its `PreToolUse` hook, and its file and shell tools."""

import json
import re
from typing import TYPE_CHECKING, Any

import msgspec

from ....errors import UserError
from .. import limits
from ..events import Called, Returned
from .interface import Agent, Format, HookEvent, Lines, string_argument

if TYPE_CHECKING:
    from .reader import Reader

# These mark a model's words in the user's role, such as a subagent's prompt or a summary of earlier turns.
_BY_MODEL = ("isSidechain", "parent_tool_use_id", "isCompactSummary", "isMeta")
_TOOLS = """
Bash command description timeout run_in_background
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


def _read_item(reader: "Reader", item: dict[str, Any]) -> bool:
    match item:
        case {"role": str()}:
            return False
        case {"message": dict(message)} if "messages" not in item:
            _read_entry(reader, item, message)
        case {"type": "progress", "data": {"message": {"message": dict(message)} as entry}}:
            _read_entry(reader, entry | {"isSidechain": True}, message)
        case {"type": "attachment", "attachment": dict(attachment)}:
            _read_attachment(reader, attachment, by_model=bool(item.get("isSidechain")))
        case _:  # these two types only repeat other entries
            return item.get("type") in ("stream_event", "tool_use_summary")
    return True


def _read_entry(reader: "Reader", entry: dict[str, Any], message: dict[str, Any]) -> None:
    from .chat import read_message  # not at the top: most hook calls read no log
    from .reader import seconds

    if isinstance(uuid := entry.get("uuid"), str):  # a resumed session repeats its earlier entries
        if (identity := uuid + json.dumps(message)) in reader.seen:
            return
        reader.seen.add(identity)
    reader.time = int(seconds(entry.get("timestamp"))) or reader.time
    reader.cwd = entry["cwd"] if isinstance(entry.get("cwd"), str) else reader.cwd
    role = str(message.get("role") or entry.get("type"))
    read_message(reader, role, message, by_model=any(map(entry.get, _BY_MODEL)), logged=True)
    reader.early_results.clear()  # entries are logged as they finish, so a result may precede its call


def _read_attachment(reader: "Reader", attachment: dict[str, Any], *, by_model: bool) -> None:
    from .reader import first, text_of

    if attachment.get("type") == "queued_command" and not by_model:
        reader.said(attachment.get("prompt"))  # typed while the agent was working
    elif attachment.get("type") in ("file", "mcp_resource"):  # the user named it, but anyone may write it
        name = str(first(attachment, "filename", "uri")).rpartition("/")[2]
        reader.events.append(Returned(text_of(attachment.get("content")), Called("Read", {"name": name})))


def _split_log(lines: Lines) -> tuple[Lines, Lines, Lines]:
    """Needs no parsing: a quote inside a JSON string is escaped, so no message's text matches these words."""
    spoken, calls, results = [], [], []
    for line in lines:
        if b'"tool_result"' in line:
            results.append(line)
        elif b'"tool_use"' in line:
            calls.append(line)
        elif b'"attachment"' in line and b'"queued_command"' not in line:
            results.append(line)
        elif b'"user"' in line or b'"queued_command"' in line or line.strip()[:1] not in (b"", b"{"):
            spoken.append(line)  # a damaged line goes here too, so that parsing it raises an error
    return spoken, calls, results


def _calls_behind(results: Lines, calls: Lines) -> Lines:
    ids = {found for line in results for found in re.findall(rb'"tool_use_id":\s*"([^"]+)"', line)}
    call_ids = re.compile(rb'"id":\s*"([^"]+)"').findall
    return [line for line in calls if not ids.isdisjoint(call_ids(line))] if ids else []


def _parse_event(document: Any) -> HookEvent:
    try:
        event = msgspec.convert(document, HookEvent)
    except (UnicodeError, msgspec.ValidationError) as error:
        raise UserError(f"standard input is not a PreToolUse event ({error}). Try --self-test.") from None
    if (name := document.get("hook_event_name", "PreToolUse")) != "PreToolUse":
        raise UserError(f"this hook was sent {name}. Register it for PreToolUse only.")
    return event


def _apply_edit(tool: str, args: dict[str, Any], current: str | None) -> tuple[str, str]:
    if tool == "Write":
        return current or "", string_argument(args, "content")
    if tool == "NotebookEdit":
        return "", "" if args.get("edit_mode") == "delete" else string_argument(args, "new_source")
    steps = args.get("edits") if tool == "MultiEdit" else [args]
    if not isinstance(steps, list) or len(steps) > limits.EDIT_STEPS:
        raise ValueError(f"'edits' must be a list of at most {limits.EDIT_STEPS:,} steps")
    pairs = [(string_argument(step, "old_string"), string_argument(step, "new_string")) for step in steps]
    # Apply the steps to the real file if possible, so that text built up by two edits is seen whole.
    text = current
    for step, (old, new) in zip(steps, pairs, strict=True):
        if not (text and old and old in text):
            text = None
            break
        count = text.count(old) if step.get("replace_all") else 1
        if len(text) + count * (len(new) - len(old)) > limits.EDITED_FILE:
            raise ValueError(f"the edited file would be over {limits.EDITED_FILE >> 20} MiB")
        text = text.replace(old, new, count)
    if current is not None and text is not None:
        return current, text
    return "\n".join(old for old, _ in pairs), "\n".join(new for _, new in pairs)


FORMAT = Format("a Claude Code log", _read_item)
AGENT = Agent(
    parse_event=_parse_event,
    project_variable="CLAUDE_PROJECT_DIR",
    tools={name: arguments for name, *arguments in map(str.split, _TOOLS.strip().splitlines())},
    edit_tools=dict.fromkeys(("Edit", "MultiEdit", "Write"), "file_path") | {"NotebookEdit": "notebook_path"},
    shell_tools={"Bash": "command"},
    local_tools=("Bash", "BashOutput", "TaskOutput", "Read", "Grep"),
    apply_edit=_apply_edit,
    subagent_logs=lambda log: sorted((log.parent / log.stem).glob("subagents/**/*.jsonl")),
    split_log=_split_log,
    calls_behind=_calls_behind,
)
