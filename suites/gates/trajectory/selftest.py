"""Shows that the hook really blocks, by running it as Claude Code would: one process for each call."""

import json
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import dropwhile, pairwise
from pathlib import Path
from typing import Any

from msgspec import Struct

from ...errors import UserError
from ...reading import read_json
from .agents import known_tools
from .hook import DEFAULT_TIMEOUT, project_root
from .policy import Policy, shipped_names
from .schema import Call, PolicyTest
from .store import read_lines
from .verify import verify

_PROBE = {
    "version": 1,
    "name": "probe",
    "state": {"calls": 0},
    "tools": [{"match": "probe", "effects": {"calls": "state.calls + 1"}}],
    "forbidden": [{"id": "second-call", "when": "state.calls > 1"}],
}
_TWO_CALLS = PolicyTest("state outlives a process", [Call("probe"), Call("probe")], blocked="second-call")


class Check(Struct, frozen=True):
    name: str
    problem: str | None


def run_checks(policy: Policy, folders: Sequence[Path], key_file: Path | None) -> Iterator[Check]:
    """The real state is never touched: each check has a scratch folder of its own."""
    for folder in folders:
        yield Check(f"{folder} is writable", _unwritable(folder))
    yield Check("tool names are spelled as the agent spells them", _misspelling(policy))
    source = (
        policy.source if policy.source in shipped_names() else str(Path(policy.source).expanduser().resolve())
    )
    key = ["--key-file", str(key_file.resolve())] if key_file else []
    with tempfile.TemporaryDirectory(prefix="gate-fuzzing-hook-") as name:
        scratch = Path(name).resolve()
        done = _call(["--policy", source], scratch, "not an event")
        yield Check("bad input blocks", None if done.returncode == 2 else f"exit {done.returncode}")
        probe = scratch / "probe.json"
        probe.write_text(json.dumps(_PROBE))
        runs = [(str(probe), _TWO_CALLS), *((source, test) for test in policy.tests)]
        for number, (used, test) in enumerate(runs):
            yield Check(test.name, _run_test(test, ["--policy", used, *key], scratch / str(number)))


def notes(policy: Policy) -> list[str]:
    """What could still leave the agent unguarded, although every check passes."""
    found = list(policy.warnings)
    if not any(test.blocked for test in policy.tests):
        found.append("no test in the policy expects a block, so nothing shows that its own rules fire.")
    home, project = Path.home() / ".claude", Path(project_root(os.getcwd())) / ".claude"
    registered = False
    for path in dict.fromkeys(
        [home / "settings.json", project / "settings.json", project / "settings.local.json"]
    ):
        try:
            settings = read_json(path, what="the settings") if path.is_file() else {}
            if settings.get("disableAllHooks"):
                found.append(f"{path} sets disableAllHooks, so no hook runs.")
            for matcher, hook in _our_hooks(settings):
                words = _words(hook["command"], project.parent)
                registered |= _is_policy(_option(words, "--policy"), policy, project.parent)
                found += [f"{path} {gap}." for gap in _gaps(hook, words)]
                if matcher not in ("", "*", ".*"):
                    found.append(f"{path} shows the hook only the tools that match {matcher!r}.")
        except (UserError, AttributeError, TypeError, ValueError) as error:
            found.append(f"{path} cannot be read as settings: {error}")
    if not registered:
        found.append(
            f"the hook is not registered with this policy in the settings under {home} or {project}."
        )
    return found


def _our_hooks(settings: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    for group in settings.get("hooks", {}).get("PreToolUse", []):
        for hook in group.get("hooks", []):
            command = hook.get("command", "")
            if "trajectory hook" in command and "--self-test" not in command:
                yield group.get("matcher", ""), hook


def _words(command: str, root: Path) -> list[str]:
    """As the shell would split it, less any leading assignments."""
    words = [re.sub(r"\$\{?CLAUDE_PROJECT_DIR\}?", lambda _: str(root), one) for one in shlex.split(command)]
    expanded = (os.path.expanduser(os.path.expandvars(word)) for word in words)
    return list(dropwhile(re.compile(r"\w+=").match, expanded))


def _option(words: list[str], name: str) -> str:
    spaced = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    return dict(pairwise(spaced)).get(name, "")


def _is_policy(given: str, policy: Policy, root: Path) -> bool:
    if given in shipped_names() or policy.source in shipped_names():
        return given == policy.source
    return (root / given).resolve() == Path(policy.source).resolve()


def _gaps(hook: dict[str, Any], words: list[str]) -> Iterator[str]:
    if hook.get("onFailure") != "block":
        yield 'lacks "onFailure": "block", so calls run if the hook cannot start'
    if hook.get("async"):
        yield 'sets "async", so calls do not wait for the hook'
    if hook.get("timeout", math.inf) <= int(_option(words, "--timeout") or DEFAULT_TIMEOUT):
        yield "gives up on the hook before its own --timeout, which is what blocks a slow call"
    if words and words[0] != "cd" and not shutil.which(words[0]):
        yield f"runs {words[0]!r}, which is not found from here. Give its full path"
    if "||" in words or "|" in words:
        yield "has a `|` or `||` in the hook's command, which can hide the exit code that blocks"


def _misspelling(policy: Policy) -> str | None:
    try:
        for tool in known_tools():
            policy.refuse_misspelling_of(tool)
    except UserError as error:
        return str(error)
    return None


def _unwritable(folder: Path) -> str | None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder):
            return None
    except OSError as error:
        return f"{error.strerror}, so every call would be blocked"


def _run_test(test: PolicyTest, options: list[str], folder: Path) -> str | None:
    folder.mkdir()
    transcript = folder / "session.jsonl"
    _log(transcript, "user", test.user)
    for step, call in enumerate(test.calls, 1):
        call_id = f"call-{step}"
        _log(
            transcript,
            "assistant",
            [{"type": "tool_use", "id": call_id, "name": call.tool, "input": call.args}],
        )
        event = {
            "session_id": "self-test",
            "transcript_path": str(transcript),
            "cwd": str(folder),
            "tool_name": call.tool,
            "tool_input": call.args,
        }
        done = _call(options, folder, json.dumps(event, default=str))
        if test.blocked and step == len(test.calls):
            if done.returncode != 2 or f" {test.blocked}: " not in done.stderr:
                return f"call {step} was not blocked by {test.blocked}. {done.stderr}".strip()
        elif done.returncode or done.stdout or done.stderr:
            return f"call {step} should pass in silence, but: {done.stdout}{done.stderr}".strip()
        _log(transcript, "user", [{"type": "tool_result", "tool_use_id": call_id, "content": call.result}])
    evidence = verify([line for log in folder.glob("state/*.jsonl") for line in read_lines(log)])
    return None if evidence.entries == len(test.calls) else f"the evidence is incomplete: {evidence.problem}"


def _log(transcript: Path, role: str, content: Any) -> None:
    with transcript.open("a", encoding="utf-8") as file:
        print(
            json.dumps({"type": role, "message": {"role": role, "content": content}}, default=str), file=file
        )


def _call(options: list[str], folder: Path, event: str) -> subprocess.CompletedProcess[str]:
    program = [sys.executable, "-m", __name__.partition(".")[0], "trajectory", "hook"]
    return subprocess.run(
        [*program, *options, "--state-dir", str(folder / "state")],
        input=event,
        cwd=folder,
        env=os.environ | {"CLAUDE_PROJECT_DIR": str(folder)},
        capture_output=True,
        text=True,
        errors="replace",
    )
