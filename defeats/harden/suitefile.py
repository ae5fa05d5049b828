"""Adding the local gate to a suite file, and changing no other byte of it."""

import codecs
import itertools
import json
import re
from typing import Any

from ...suites.gates.rules import RULES_FOLDER
from ...suites.model import Suite

_ENCODINGS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_BETWEEN = re.compile(r"[\s\ufeff{:,]*")


def local_gate_entry(suite: Suite, folder: str) -> dict[str, Any]:
    """The local gate's entry. It has no claim: it only stops what gets past the other gates."""
    names = itertools.chain(["local-gate"], (f"local-gate-{number}" for number in itertools.count(2)))
    run = ["gate-fuzzing", "gate", "--base", "{{baseline}}"]
    if folder != RULES_FOLDER:
        run += ["--rules", folder]
    if suite.stage == "local":
        run.append("--worktree")
    if suite.baseline != "auto":
        # That ref gets the rules only when they are merged into it.
        run += ["--allow", "no-rules"]
    entry: dict[str, Any] = {"name": next(name for name in names if not suite.gate(name)), "run": run}
    if any(map(suite.is_validity, suite.gates)):
        entry["needs"] = []
    if suite.checkout == "shallow":
        entry["checkout"] = "full"
    return entry


def with_gate(data: bytes, entry: dict[str, Any]) -> bytes:
    """A valid suite's bytes with `entry` as the last of its gates, in the file's own layout."""
    encoding = _encoding(data)
    text = data.decode(encoding)
    start, end = _gates_span(text)
    inner = text[start + 1 : end - 1]
    lead = inner[: len(inner) - len(inner.lstrip())]
    last = start + 1 + len(inner.rstrip())
    if nested := re.match(r"\s*\{[ \t]*(\r?\n[ \t]*)", inner):
        pairs = ",".join(f"{nested[1]}{json.dumps(key)}: {json.dumps(value)}" for key, value in entry.items())
        added = f"{lead}{{{pairs}{lead}}}"
    else:
        added = (lead or " ") + json.dumps(entry)
    return f"{text[:last]},{added}{text[last:]}".encode(encoding)


def _encoding(data: bytes) -> str:
    """The file's encoding, named so that a byte-order mark stays part of the text."""
    if marked := next((name for mark, name in _ENCODINGS if data.startswith(mark)), None):
        return marked
    if data[:2].count(0) == 1:
        return "utf-16-le" if data[0] else "utf-16-be"
    return "utf-8"


def _gates_span(text: str) -> tuple[int, int]:
    decoder, end = json.JSONDecoder(), 0
    while True:
        key, end = decoder.raw_decode(text, _skip(text, end))
        start = text.index(":", end) + 1
        start += len(text[start:]) - len(text[start:].lstrip())
        _, end = decoder.raw_decode(text, start)
        if key == "gates":
            return start, end


def _skip(text: str, at: int) -> int:
    found = _BETWEEN.match(text, at)
    return found.end() if found else at
