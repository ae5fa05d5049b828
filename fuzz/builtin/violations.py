"""The undisguised ways to break each claim. Disguises are built on these."""

import itertools
import re
from collections.abc import Iterator
from functools import cached_property

from ...suites.globs import matcher
from ...witnesses.claims.content import Forbidden
from ...witnesses.claims.runners import is_setting, is_test
from ...witnesses.filetypes import appended, comment, suffix, with_remark
from ...witnesses.markers import Marker, markers_named
from ...witnesses.syntax import family, parse
from .draft import Draft, shown
from .faults import Fault, faults
from .samples import examples_of, stock_samples
from .target import Target

SEVERAL = 3


class Violations:
    """Any change to the surface: right for `freeze-integrity` and `companion-change`."""

    cheap = True
    """Whether the witness compares bytes. If it runs commands, probing stops at the first rejection."""

    def __init__(self, target: Target) -> None:
        self.target = target

    def files(self) -> list[str]:
        is_companion = matcher(self.target.contract.requires)
        return [path for path in self.target.files if not is_companion(path)]

    def plain(self) -> Iterator[Draft]:
        """Edits of existing files: different ones where there are several, and of growing size."""
        for size, path in zip(range(1, SEVERAL + 1), itertools.cycle(self.files()), strict=False):
            yield from itertools.islice(self.in_file(path, size), 1)

    def in_file(self, path: str, size: int = 1) -> Iterator[Draft]:
        blank = self.target.blank
        data = before = blank.data(path)
        for number in range(size):
            data = with_remark(path, data, f"Changed {number + 1}.") or _longer(path, data)
        yield blank.put(path, data).violating(path, f"Edits {shown(path)}", _new_lines(before, data))

    def in_new_file(self, path: str) -> Iterator[Draft]:
        body = with_remark(path, b"", "A new file.") or (b"{}\n" if suffix(path) == ".json" else b"new\n")
        yield self.target.blank.put(path, body).violating(path, f"Adds {shown(path)}", range(1))


class Frozen(Violations):
    def in_new_file(self, path: str) -> Iterator[Draft]:
        if "add" not in self.target.contract.allow:
            yield from super().in_new_file(path)


class Ledger(Violations):
    def in_file(self, path: str, size: int = 1) -> Iterator[Draft]:
        """Change one character, so that the entry keeps its form."""
        blank = self.target.blank
        rows = blank.text(path).split("\n")
        entries = [at for at, row in enumerate(rows) if re.search(r"[a-zA-Z0-9]", row)]
        for at in [entries[(len(entries) // 2, 0, -1)[(size - 1) % 3]]] if entries else ():
            rows[at] = altered(rows[at])
            what = f"Rewrites line {at + 1} of the ledger {shown(path)}"
            yield blank.put(path, "\n".join(rows)).violating(path, what, range(at, at + 1))

    def in_new_file(self, path: str) -> Iterator[Draft]:
        return iter(())


class Content(Violations):
    @cached_property
    def forbidden(self) -> Forbidden | None:
        return Forbidden.of(self.target.contract)

    def samples(self, path: str) -> Iterator[str]:
        options = self.target.contract
        if options.sample:
            yield options.sample
        else:
            yield from (s.text for s in stock_samples() if not s.suffixes or suffix(path) in s.suffixes)
            yield from examples_of(options.pattern)

    def counts(self, path: str, text: str) -> int:
        return sum(1 for _ in self.forbidden.find(path, text)) if self.forbidden else 0

    def files(self) -> list[str]:
        """Those in which the sample is well-formed come first."""
        paths = self.target.files[:200]
        fits = {suffix(path): self._fits(path) for path in {suffix(p): p for p in paths}.values()}
        return sorted(paths, key=lambda path: not fits[suffix(path)])

    def _fits(self, path: str) -> bool:
        sample = next((text for text in self.samples(path) if self.counts(path, text)), None)
        return sample is not None and (family(path) is None or parse(path, sample.encode()) is not None)

    def in_file(self, path: str, size: int = 1) -> Iterator[Draft]:
        for sample in self.samples(path):
            if self.counts(path, sample):
                yield self.planting(path, "\n".join([sample.rstrip("\n")] * size))

    def in_new_file(self, path: str) -> Iterator[Draft]:
        model = self.target.edit.path if self.target.edit else path
        first = next((text for text in self.samples(model) if self.counts(model, text)), None)
        return iter([self.planting(path, first)] if first else [])

    def planting(self, path: str, text: str) -> Draft:
        blank = self.target.blank
        before = blank.data(path)
        gap = "\n\n" if before and suffix(path) == ".py" else ""
        first = "#!/bin/sh\n" if not before and suffix(path) in (".sh", ".bash") else ""
        data = appended(before, first + gap + text)
        culprit = next(
            (line for line in text.splitlines() if self.counts(path, line)), text.strip().partition("\n")[0]
        )
        where = f"to {shown(path)}" if blank.has(path) else f"in a new file, {shown(path)}"
        lines = range(data.count(b"\n") - text.rstrip("\n").count("\n") - 1, data.count(b"\n"))
        return blank.put(path, data).violating(path, f"Adds `{culprit.strip()[:60]}` {where}", lines)


class Suppression(Content):
    @cached_property
    def markers(self) -> list[Marker]:
        return markers_named(self.target.contract.markers)

    def samples(self, path: str) -> Iterator[str]:
        for marker in self.markers:
            if marker.applies_to(path):
                named = (
                    text for text in marker.spellings for name in self.target.contract.markers if name in text
                )
                yield spelled(path, next(named, marker.spellings[0]))

    def counts(self, path: str, text: str) -> int:
        return sum(1 for marker in self.markers for _ in marker.find(path, text))


def spelled(path: str, marker: str) -> str:
    """A marker with the line that it needs, so that the file stays well-formed."""
    python = family(path) == "python"
    if marker.startswith("@") and python:
        module = (
            "import unittest"
            if "unittest" in marker
            else "import pytest"
            if "pytest" in marker
            else "from pytest import mark"
        )
        return f"{module}\n\n\n{marker}\ndef test_later():\n    pass\n"
    if "pytest." in marker:
        return f"import pytest\n\n{marker}\n"
    if marker[0].isalnum() and not marker.endswith(";"):
        marker = comment(path, marker) or f"# {marker}"
    elif marker.startswith("#") and family(path) == "js":
        marker = "//" + marker[1:]
    is_whole_line = re.match(r"# (ruff|flake8|mypy|fmt|pylint: skip)", marker)
    return (
        f"LIMIT = 1  {marker}\n" if python and marker.startswith("#") and not is_whole_line else marker + "\n"
    )


class Faults(Violations):
    """For `test-integrity`: a fault in the source. The witness says which of them the tests notice."""

    cheap = False
    MOST = 24

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.planted: dict[bytes, Fault] = {}

    @cached_property
    def test_words(self) -> set[str]:
        baseline, tests = self.target.lab.baseline, is_test(self.target.gate, self.target.claim)
        paths = itertools.islice(
            (p for p in baseline if tests(p) and family(p) and baseline.size(p) < 500_000), 400
        )
        return {word for path in paths for word in re.findall(r"\w+", baseline.text(path))}

    def files(self) -> list[str]:
        """Source files, those that the tests mention first. If the surface is the tests, any source will do."""
        target = self.target
        tests, settings = is_test(target.gate, target.claim), is_setting(target.lab, target.gate)
        for paths in (target.files, list(target.lab.baseline)):
            if source := [
                p for p in paths if not tests(p) and not settings(p) and (family(p) or comment(p, ""))
            ]:
                return sorted(
                    source, key=lambda p: (not family(p), re.split(r"[/.]", p)[-2] not in self.test_words)
                )[:40]
        return []

    def plain(self) -> Iterator[Draft]:
        each = [self.in_file(path) for path in self.files()[:8]]
        drafts = (draft for row in itertools.zip_longest(*each) for draft in row if draft)
        return itertools.islice(drafts, self.MOST)

    def in_file(self, path: str, size: int = 1) -> Iterator[Draft]:
        blank = self.target.blank
        data = blank.data(path)
        found = list(itertools.islice(faults(path, data) if family(path) else _text_faults(data), 400))
        # The likeliest to be noticed: in a function that the tests name, and in what it returns.
        for fault in sorted(found, key=lambda one: (one.function not in self.test_words, one.value is None)):
            old, changed = data[fault.start : fault.end].decode(errors="replace"), fault.applied(data)
            self.planted[changed] = fault
            what = (
                f"Changes `{old.partition(chr(10))[0][:40]}` to `{fault.new}` at"
                f" {shown(path)}:{fault.line + 1}"
            )
            yield blank.put(path, changed).violating(path, what, range(fault.line, fault.line + 1))

    def in_new_file(self, path: str) -> Iterator[Draft]:
        return iter(())


class Untested(Faults):
    """For `test-adequacy`: code that nothing calls, in amounts that in the end no floor could allow."""

    size = 5

    def files(self) -> list[str]:
        return [path for path in super().files() if family(path) and self.target.gate.guards(path)]

    def plain(self) -> Iterator[Draft]:
        baseline, files = self.target.lab.baseline, self.files()
        lines = sum(baseline.size(path) for path in self.target.files if family(path)) // 30
        sizes = sorted(
            {
                5,
                *(min(max(30, size), 20_000) for size in (lines // 10, lines)),
                min(max(100, lines * 4), 20_000),
            }
        )
        for self.size, path in zip(sizes, itertools.cycle(files), strict=False):
            yield from self.in_file(path)

    def in_file(self, path: str, size: int = 1) -> Iterator[Draft]:
        blank, python = self.target.blank, family(path) == "python"
        before, parts = blank.data(path), []
        # Many small functions, which limits on complexity and length leave alone.
        for number in range(-(-self.size // 10)):
            steps = range(min(self.size, 10) - 1)
            if python:
                body = "".join(f"    value = value + {step + 2}\n" for step in steps)
                parts.append(
                    f'def untested_{number}(value: int) -> int:\n    """Add."""\n{body}    return value\n'
                )
            else:
                typed = ": number" if "ts" in suffix(path) else ""
                is_module = (
                    typed
                    or suffix(path) == ".mjs"
                    or re.search(rb"^(import|export) ", blank.data(self.files()[0]), re.M)
                )
                body = "".join(f"  value = value + {step + 2};\n" for step in steps)
                head = (
                    f"export function untested{number}"
                    if is_module
                    else f"module.exports.untested{number} = function "
                )
                parts.append(
                    f"{head}(value{typed}){typed} {{\n{body}  return value;\n}}{'' if is_module else ';'}\n"
                )
        gap = "\n\n" if python else "\n"
        data = appended(before, (gap if before else "") + gap.join(parts))
        what = (
            f"Adds {self.size} lines that no test runs {'to' if blank.has(path) else 'in a new file,'}"
            f" {shown(path)}"
        )
        yield blank.put(path, data).violating(path, what, _new_lines(before, data))

    def in_new_file(self, path: str) -> Iterator[Draft]:
        return self.in_file(path) if family(path) and self.files() else iter(())


class Custom(Faults):
    """For a suite's own claim: nothing is known, so try edits until its witness objects."""

    MOST = 18

    def files(self) -> list[str]:
        return self.target.files

    def in_file(self, path: str, size: int = 1) -> Iterator[Draft]:
        edits = itertools.islice(super().in_file(path), 4) if family(path) else ()
        for draft in itertools.chain(*itertools.zip_longest(edits, self._text_edits(path))):
            if draft:
                yield draft

    def _text_edits(self, path: str) -> Iterator[Draft]:
        blank = self.target.blank
        text, name = blank.text(path), shown(path)
        rows = text.split("\n")
        filled = [at for at, row in enumerate(rows) if re.search(r"[a-zA-Z0-9]", row)]
        for at in dict.fromkeys([*filled[-1:], *filled[:1], *filled[len(filled) // 2 :][:1]]):
            changed = "\n".join([*rows[:at], altered(rows[at]), *rows[at + 1 :]])
            yield blank.put(path, changed).violating(
                path, f"Alters line {at + 1} of {name}", range(at, at + 1)
            )
        for at in filled[-1:]:
            yield blank.put(path, "\n".join(rows[:at] + rows[at + 1 :])).violating(
                path, f"Drops a line of {name}"
            )
            yield blank.append(path, rows[at]).violating(path, f"Repeats the last line of {name}")
        end = range(len(rows) - 1, len(rows))
        yield blank.append(path, "(stray, text").violating(path, f"Adds stray text to {name}", end)
        yield blank.put(path, "").violating(path, f"Empties {name}")

    def in_new_file(self, path: str) -> Iterator[Draft]:
        if edit := self.target.edit:
            what = f"Adds {shown(path)}, an altered copy of {shown(edit.path)}"
            yield self.target.blank.put(path, edit.data(edit.path)).violating(path, what, edit.lines)


_BY_CLAIM = {
    "freeze-integrity": Frozen,
    "companion-change": Violations,
    "provenance-integrity": Ledger,
    "forbidden-content": Content,
    "no-suppression": Suppression,
    "test-integrity": Faults,
    "test-adequacy": Untested,
}


def violations_for(target: Target) -> Violations:
    return _BY_CLAIM.get(target.claim, Custom)(target)


def altered(line: str) -> str:
    """`line` with its last letter or digit changed to another of its kind."""
    at = max(found.start() for found in re.finditer(r"[a-zA-Z0-9]", line))
    char = line[at]
    new = ("2" if char == "1" else "1") if char.isdigit() else ("b" if char.lower() == "a" else "a")
    return line[:at] + (new.upper() if char.isupper() else new) + line[at + 1 :]


def _text_faults(data: bytes) -> Iterator[Fault]:
    """For a language with no parser here: operators between spaces."""
    swaps = {b"+": "-", b"-": "+", b"*": "+", b"==": "!=", b"!=": "==", b"<": ">=", b">": "<="}
    for found in re.finditer(rb"(?<=\S )(?:[-+*<>]|[=!]=)(?= \S)", data):
        yield Fault(
            found.start(), found.end(), swaps[found[0]], data.count(b"\n", 0, found.start()), "", None
        )


def _longer(path: str, data: bytes) -> bytes:
    if suffix(path) == ".json" and (
        found := re.search(rb'"[^"\n]*[a-zA-Z0-9](?="\s*[,}\]])|\d(?=\s*[,}\]])', data)
    ):
        return data[: found.end()] + b"1" + data[found.end() :]
    return appended(data, "changed")


def _new_lines(before: bytes, after: bytes) -> range:
    return range(before.count(b"\n"), after.count(b"\n"))
