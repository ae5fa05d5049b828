"""Finds the few lines of a live Claude Code log that bear on a call, without parsing the rest."""

import json
import re
import string
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ....errors import UserError
from .transcripts import Event, Reader

_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_SEPARATORS = bytes(set(range(256)) - set((string.ascii_letters + string.digits).encode()))
_CALL_ID = re.compile(rb'"id":\s*"([^"]+)"')
_RESULT_ID = re.compile(rb'"tool_use_id":\s*"([^"]+)"')


def squash(data: bytes) -> bytes:
    """Lower-case letters and digits only, which no quoting, folding or grouping changes."""
    unfolded = data.replace(rb"\\\n", b"")  # YAML's line continuation, as a JSON string spells it
    return unfolded.translate(_LOWER, _SEPARATORS)


def pieces(value: str) -> list[bytes]:
    """What the squashed form of any text that holds `value` must contain, longest first."""
    return sorted((run.lower().encode() for run in re.findall(r"[A-Za-z0-9]+", value)), key=len, reverse=True)


def subagent_logs(log: Path) -> list[Path]:
    return sorted((log.parent / log.stem).glob("subagents/**/*.jsonl"))


class LiveHistory:
    """A session's log and its subagents', read once and only when asked."""

    def __init__(self, transcript: Path) -> None:
        self._transcript = transcript

    def __call__(self, values: Sequence[str]) -> list[Event]:
        """All that the user said, and each output that may hold one of `values`, with its call."""
        reader = Reader()
        try:
            for line in self._select([pieces(value) for value in values]):
                reader.read(json.loads(line))
        except OSError as error:
            raise UserError(
                f"cannot read the session's transcript {error.filename}: {error.strerror}."
            ) from None
        except (ValueError, RecursionError) as error:
            raise UserError(
                f"cannot understand the session's transcript {self._transcript}: {error}."
            ) from None
        return reader.events

    def _select(self, wanted: list[list[bytes]]) -> list[bytes]:
        spoken, results, calls = self._lines
        if not wanted:
            return spoken
        squashed = list(map(squash, results))
        matching: set[int] = set()
        for needles in wanted:
            left: Sequence[int] = range(len(results))
            for needle in needles:
                left = [index for index in left if needle in squashed[index]]
            matching.update(left)
        kept = [results[index] for index in sorted(matching)]
        ids = {found for line in kept for found in _RESULT_ID.findall(line)}
        made = [line for line in calls if not ids.isdisjoint(_CALL_ID.findall(line))] if ids else []
        return [*spoken, *made, *kept]

    @cached_property
    def _lines(self) -> tuple[list[bytes], list[bytes], list[bytes]]:
        """Inside a JSON string a quote is escaped, so no text can pass for one of these markers."""
        spoken, results, calls = [], [], []
        for log in [self._transcript, *subagent_logs(self._transcript)]:
            with log.open("rb", buffering=1 << 16) as file:
                lines = file.readlines()
            if lines and _is_being_written(lines[-1]):
                lines.pop()
            for line in lines:
                if b'"tool_result"' in line:
                    results.append(line)
                elif b'"tool_use"' in line:
                    calls.append(line)
                elif b'"attachment"' in line and b'"queued_command"' not in line:
                    results.append(line)
                elif b'"user"' in line or b'"queued_command"' in line or line.strip()[:1] not in (b"", b"{"):
                    spoken.append(line)  # or damaged, which must not be passed over in silence
        return spoken, results, calls


def _is_being_written(line: bytes) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return line.startswith(b"{") and not line.endswith(b"\n")
    return False
