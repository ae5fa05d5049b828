"""Recorded defeats under `.adlc/`. A write is whole or absent, and two runs may write at once."""

import fcntl
import json
import os
import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from ..suites.errors import UserError
from ..suites.reading import MIB, read_json
from ..suites.shapes import did_you_mean
from ..witnesses.project import DEFEATS_FOLDER, FINDINGS_FILE
from .artifact import Defeat, parse_defeat
from .redtest import red_test_source

MAX_BYTES = 64 * MIB
_SEVERITY = {"dead-gate": "critical", "blind-spot": "high", "escape-hatch": "medium"}


class Store:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._folder = root / DEFEATS_FOLDER

    def path_of(self, name: str) -> str:
        return f"{DEFEATS_FOLDER}/{name}.json"

    def load(self) -> tuple[list[Defeat], list[str]]:
        """Every recorded defeat, and a message for each file that cannot be read."""
        defeats, problems = [], []
        for path in sorted(self._folder.glob("*.json")):
            try:
                defeats.append(read_defeat(path))
            except UserError as error:
                problems.append(str(error))
        return defeats, problems

    def select(self, names: Sequence[str] = ()) -> list[Defeat]:
        """The defeats with these ids or file names, or all of them."""
        known = sorted(path.stem for path in self._folder.glob("*.json"))
        if not known:
            raise UserError(f"no defeat is recorded in {DEFEATS_FOLDER}/. Run `gate-fuzzing --record` first.")
        wanted = [Path(name).name.removesuffix(".json") for name in names] or known
        for name in wanted:
            if name not in known:
                raise UserError(
                    f"no recorded defeat has the id {name!r}. {did_you_mean(name, known).partition(' (')[0]}"
                )
        return [read_defeat(self._folder / f"{name}.json") for name in dict.fromkeys(wanted)]

    def save(self, defeat: Defeat) -> None:
        """Record `defeat`. An unchanged one is left alone, so that a nightly run makes no diff."""
        path = self._root / self.path_of(defeat.id)
        self._folder.mkdir(parents=True, exist_ok=True)
        with self._locked():
            before = None
            with suppress(UserError):
                before = read_defeat(path)
            if before is None or _essence(before) != _essence(defeat):
                whole = msgspec.structs.replace(defeat, red_test_scaffold=red_test_source(defeat))
                document = msgspec.json.format(msgspec.json.encode(whole))
                write_atomically(path, _masked(document, defeat) + b"\n")
            if not defeat.fixed_at:
                self._note_finding(defeat, again=bool(before and before.fixed_at))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        fd = os.open(self._folder, os.O_RDONLY)
        try:
            fcntl.flock(fd, fcntl.LOCK_EX)
            for leftover in self._folder.glob(".*.partial"):
                leftover.unlink(missing_ok=True)
            yield
        finally:
            os.close(fd)

    def _note_finding(self, defeat: Defeat, *, again: bool) -> None:
        path = self._root / FINDINGS_FILE
        lines = path.read_bytes() if path.exists() else b""
        if not again and any(_id_in(line) == defeat.id for line in lines.split(b"\n")):
            return
        file_name, number = defeat.place or (defeat.evidence.file, defeat.evidence.line)
        finding = {
            "version": defeat.version,
            "ts": defeat.ts,
            "tool": "gate-fuzzing",
            "id": defeat.id,
            "file": file_name or self.path_of(defeat.id),
            "line": number or 1,
            "category": f"gate-bypass:{defeat.strategy}",
            "severity": _SEVERITY.get(defeat.kind, "medium"),
            "desc": f"{defeat.target} ({defeat.claim_kind}): {defeat.what}",
            "verdict": "open",
            "witnessSource": defeat.witness_source,
        }
        # Other tools append here too, so an unfinished last line is ended and not removed.
        start = b"\n" if lines and not lines.endswith(b"\n") else b""
        with path.open("ab", buffering=0) as file:
            line, size = start + _masked(json.dumps(finding).encode(), defeat) + b"\n", file.tell()
            if file.write(line) != len(line):
                file.truncate(size)
                raise OSError(28, "No space left on device", str(path))


def read_defeat(path: Path) -> Defeat:
    return parse_defeat(read_json(path, what="the recorded defeat", limit=MAX_BYTES), source=str(path))


def write_atomically(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def _masked(document: bytes, defeat: Defeat) -> bytes:
    """The same JSON with a letter of each forbidden word escaped, so a committed copy passes its gate."""
    if not (line := defeat.evidence.quote):
        return document
    words = sorted(set(re.findall(rb"[A-Za-z]{4,}", line.encode(errors="replace"))), key=len, reverse=True)

    def escape(found: re.Match[bytes]) -> bytes:
        word = found[0]
        return word if word.startswith(b"\\") else b"%s\\u%04x%s" % (word[:2], word[2], word[3:])

    in_string = re.compile(b"|".join([rb"\\u....|\\.", *words]))
    return re.sub(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"', lambda string: in_string.sub(escape, string[0]), document)


def _essence(defeat: Defeat) -> object:
    return defeat.diff, defeat.setup, defeat.fixed_at


def _id_in(line: bytes) -> object:
    with suppress(ValueError, AttributeError, RecursionError):
        return json.loads(line).get("id")
    return None
