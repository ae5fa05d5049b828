"""A file's bytes as text. No content is "binary" to a gate, and none fails to decode."""

import codecs
import contextlib
import re
import unicodedata

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CODING_LINE = re.compile(rb"(?:[^\r\n]*(?:\r\n?|\n))??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)")
_SURROGATE = re.compile("[\ud800-\udfff]")


def as_text(data: bytes) -> str:
    """The likeliest reading, with LF line ends."""
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return _tidy(data.decode(encoding, "replace"))
    try:
        return _tidy(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        return _tidy(data.decode("latin-1"))


def readings(data: bytes) -> list[str]:
    """Each text that some tool could take these bytes for, the likeliest first."""
    found = [as_text(data), _tidy(data.decode("utf-8-sig", "replace"))]
    if b"\0" in data:
        found.append(as_text(data.replace(b"\0", b"")))
        found += [_tidy(data.decode(encoding, "replace")) for encoding in ("utf-16-le", "utf-16-be")]
    # Python obeys a coding line, even `utf-7`, and folds look-alike letters in names.
    if declared := _CODING_LINE.match(data):
        with contextlib.suppress(LookupError, ValueError):
            found.append(_tidy(printable(data.decode(declared[1].decode(), "replace"))))
    found.append(unicodedata.normalize("NFKC", found[0]))
    return list(dict.fromkeys(found))


def printable(name: str) -> str:
    """`name` with U+FFFD for each byte that was not UTF-8."""
    return _SURROGATE.sub("\ufffd", name)


def _tidy(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
