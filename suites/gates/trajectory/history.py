"""Finds the few lines of a live Claude Code log that bear on a call, without parsing the rest."""

import json
import re
import string
from collections.abc import Sequence
from pathlib import Path

from ...errors import UserError
from .transcripts import Event, Reader

_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_SEPARATORS = bytes(set(range(256)) - set((string.ascii_letters + string.digits).encode()))
_RESULT_ID = re.compile(rb'"tool_use_id":\s*"([^"]+)"')


def squash(data: bytes) -> bytes:
    """Lower-case letters and digits only, which no quoting, folding or grouping changes."""
    return data.translate(_LOWER, _SEPARATORS)


def pieces(value: str) -> list[bytes]:
    """What the squashed form of any text that holds `value` must contain, longest first."""
    return sorted((run.lower().encode() for run in re.findall(r"[A-Za-z0-9]+", value)), key=len, reverse=True)


def read_history(transcript: Path, values: Sequence[str]) -> list[Event]:
    """All that the user said, and each output that may hold one of `values`, with its call."""
    wanted = [pieces(value) for value in values]
    reader = Reader()
    for log in [transcript, *sorted(transcript.with_suffix("").glob("subagents/**/*.jsonl"))]:
        try:
            for line in _select(log.read_bytes().split(b"\n"), wanted):
                reader.read(json.loads(line))
        except OSError as error:
            raise UserError(f"cannot read the session's transcript {log}: {error.strerror}.") from None
        except (ValueError, RecursionError) as error:
            raise UserError(f"cannot understand the session's transcript {log}: {error}.") from None
    return reader.events


def _select(lines: list[bytes], wanted: list[list[bytes]]) -> list[bytes]:
    if lines[-1].startswith(b"{") and not _is_whole(lines[-1]):
        lines.pop()  # it is being written
    kept, open_calls = [], set[bytes]()
    for line in reversed(lines):  # backwards, so that a result is met before its call
        if b'"tool_result"' in line:
            squashed = squash(line)
            if any(all(map(squashed.__contains__, needles)) for needles in wanted):
                kept.append(line)
                open_calls.update(_RESULT_ID.findall(line))
        elif b'"tool_use"' in line:
            if answered := open_calls and {call for call in open_calls if b'"%b"' % call in line}:
                kept.append(line)
                open_calls -= answered
        elif b'"user"' in line or b'"queued_command"' in line or line.strip()[:1] not in (b"", b"{"):
            kept.append(line)  # the user's words, or something that must not be passed over in silence
    return kept[::-1]


def _is_whole(line: bytes) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True
