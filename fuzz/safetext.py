"""Keeps text from a candidate, model or gate inert when it is printed."""

import io
import re
import sys

# Controls other than LF and tab, bidirectional overrides, and bytes that were not UTF-8.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# GitHub's runner obeys `::name` at the start of a line, and `##[name]` anywhere in one.
WORKFLOW_COMMAND = re.compile(r"^([^\S\n]*:):|(##)(?=\w*\[)", re.M)
_RAW_IN_JSON = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]|(?<=#)#(?=\\w*\\[)")


def visible(text: str) -> str:
    """`text` with each control character spelled out, such as `\\x1b`."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def for_terminal(text: str) -> str:
    """`text` with no terminal escape and no CI workflow command left in it."""
    return WORKFLOW_COMMAND.sub(lambda m: f"{m[1]} :" if m[1] else "## ", visible(text))


def one_line(text: str) -> str:
    """As `for_terminal`, for a name or path that must not break its line."""
    return for_terminal(text.replace("\n", "\\n").replace("\t", "\\t"))


def inert_json(document: bytes) -> bytes:
    """The same JSON, which neither a terminal nor a CI runner will obey if it is printed."""
    return _RAW_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", document.decode()).encode()


def print_json(document: object) -> None:
    """Write a `--json` document to standard output, as UTF-8 in any locale. Bytes are JSON already."""
    if not isinstance(document, bytes):
        from msgspec import json

        document = json.format(json.encode(document))
    sys.stdout.flush()
    # In batches of lines: a result may run to megabytes, and making it inert copies it several times.
    lines = io.BytesIO(document)
    while batch := lines.readlines(1 << 16):
        sys.stdout.buffer.write(inert_json(b"".join(batch)))
    if not document.endswith(b"\n"):
        sys.stdout.buffer.write(b"\n")
