"""The trajectory policy: the hook blocks whichever step would complete a recorded defeat."""

import json
import re
import zlib
from collections.abc import Mapping
from typing import Any

from ...suites.gates.trajectory.policy import Policy
from ...suites.reading import parse_json
from .steps import Move, Pair

POLICY_FILE = ".adlc/trajectory-policy.json"
_EDITORS = ["Edit", "MultiEdit", "Write", "NotebookEdit"]
# A command that only reads a file counts as neither step.
_WRITES = (
    r"(?<![>=-])>(?!>?\s*(&|/dev/null))|\b(sed|perl|ruby)\b.*\s(-\w*i|--in-place)|\b(open|write\w*)\("
    r"|(?<![\w./-])(rm|mv|cp|ln|tee|touch|truncate|chmod|patch|dd|unlink)\s"
)
_COMMAND = '{"added": args.command, "removed": ""}'
_UNDONE = '{"added": e.removed, "removed": e.added}'


def policy_text(existing: str, pairs: Mapping[str, Pair]) -> str:
    """The policy `existing`, or a new one, with a forbidden state for each pair that it lacks, by id."""
    document = parse_json(existing, source=POLICY_FILE) if existing else _blank()
    Policy(document, source=POLICY_FILE)
    before = json.dumps(document)
    forbidden = document.setdefault("forbidden", [])
    for name, pair in pairs.items():
        steps = {
            _key("violation", pair.violation): pair.violation,
            _key("disguise", pair.disguise): pair.disguise,
        }
        when = " && ".join(f"state.{key}" for key in steps)
        if not any(one["id"] == name or one["when"] == when for one in forbidden):
            for key, moves in steps.items():
                _add_step(document, key, moves)
            message = (
                "with an earlier step, this would complete a known way past a gate. Fix the cause instead"
            )
            forbidden.append({"id": name, "when": when, "message": message})
    Policy(document, source=POLICY_FILE)
    return existing if json.dumps(document) == before else json.dumps(document, indent=2) + "\n"


def _blank() -> dict[str, Any]:
    return {
        "version": 1,
        "name": "known-bypasses",
        "description": "From `gate-fuzzing harden`. Each forbidden state is a recorded defeat.",
        "scope": "session",
        "state": {},
        "tools": [{"match": "*"}],
        "forbidden": [],
    }


def _key(kind: str, moves: tuple[Move, ...]) -> str:
    return f"{kind}_{zlib.crc32(ascii(moves).encode())}"


def _add_step(document: dict[str, Any], key: str, moves: tuple[Move, ...]) -> None:
    state = document.setdefault("state", {})
    if key in state:
        return
    state[key] = False
    edits = [_by_edit(move) for move in moves if move.globs]
    for match, conditions in ((_EDITORS, edits), ("Bash", list(map(_by_command, moves)))):
        if conditions:
            effect = " || ".join([f"state.{key}", *dict.fromkeys(conditions)])
            document["tools"].append({"match": match, "effects": {key: effect}})


def _by_edit(move: Move) -> str:
    tests = [f"e.path.glob({_cel(move.globs)})"]
    tests += [f"e.adds({_cel(move.adds)})"] if move.adds else []
    tests += [f"{_UNDONE}.adds({_cel(move.removes)})"] if move.removes else []
    return f"edits.exists(e, {' && '.join(tests)})"


def _by_command(move: Move) -> str:
    """What a command writes cannot be known, so its own text stands for that."""
    tests = [f"paths.exists(p, p.glob({_cel(move.globs)}))"] if move.globs else []
    patterns = [_WRITES if move.globs else "", re.sub(r"\A\^", "", move.adds)]
    return " && ".join(tests + [f"{_COMMAND}.adds({_cel(pattern)})" for pattern in patterns if pattern])


def _cel(value: str | tuple[str, ...]) -> str:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()
