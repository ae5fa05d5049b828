"""The evidence of an `applied` row: each pointer must hold, and one file must match the signature."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..patterns import Engine, PatternError
from ..rules import Rule, report_patterns
from ..syntax import Span
from . import decisions
from .manifest import outside_text
from .pointers import Cell, Pointer
from .project import Project, read
from .violation import Refused

DOCUMENTS = (".md", ".markdown", ".txt", ".rst", ".adoc", ".asciidoc")
_IDENTIFIER = re.compile(r"(?!\d)[\w$]+")


class Cited(NamedTuple):
    path: Path
    text: str  # without conformance rows


class Evidence:
    def __init__(
        self, project: Project, engine: Engine, rules: Mapping[str, Rule], rule_folders: Sequence[Path]
    ) -> None:
        self._project, self._engine, self._rules = project, engine, rules
        self._rule_folders = [folder.resolve() for folder in rule_folders]
        self.cited: list[Path] = []

    def refusals(self, cell: Cell, rule: Rule) -> Iterator[Refused]:
        files, failed = [], False
        for pointer in cell.typed + cell.bare:
            try:
                files += self._follow(pointer)
            except (Refused, PatternError) as error:
                failed = True
                yield Refused(f"{pointer.text}: {error}", getattr(error, "kind", "evidence-refused"))
        if cell.bare and not (cell.typed or files or failed):
            names = ", ".join(pointer.text for pointer in cell.bare)
            yield Refused(f"no such file: {names}. Cite one that exists", "unresolved-pointer")
        self.cited += [file.path for file in files]
        if rule.signature:
            yield from self._signature(rule, files)

    def _follow(self, pointer: Pointer) -> list[Cited]:
        if pointer.flaw:
            raise Refused(pointer.flaw, "unresolved-pointer")
        if pointer.kind == "adr":
            decisions.verify(self._project, pointer.target)
            return []
        # In prose, /api/users.json is more often a route than a file.
        is_route = pointer.kind == "bare" and pointer.target.startswith("/")
        path = None if is_route else self._project.resolve(pointer.target)
        if path is None and pointer.kind == "bare":
            return []
        if path is None:
            raise Refused("there is no such file. Check the path and its case", "unresolved-pointer")
        text = read(path)
        own = os.path.samefile(path, self._project.manifest)
        is_document = own or path.suffix.lower() in DOCUMENTS
        self._refuse_circular(pointer, path, text, own)
        if pointer.kind == "test" and is_document:
            raise Refused("a document is not a test. Cite it with file:")
        if pointer.line is not None and not 0 < pointer.line <= text.count("\n") + 1:
            raise Refused(f"the file has no line {pointer.line}", "unresolved-pointer")
        cited = Cited(path, outside_text(text, self._rules, markdown=is_document))
        if pointer.name is not None:
            self._find_name(pointer.kind, pointer.name, cited)
        return [cited]

    def _refuse_circular(self, pointer: Pointer, path: Path, text: str, own: bool) -> None:
        copied = any(len(rule.body) > 200 and text.endswith(rule.body) for rule in self._rules.values())
        if copied or any(path.is_relative_to(folder) for folder in self._rule_folders):
            raise Refused("a rule is not evidence that it is followed. Cite the work")
        if own and pointer.name is None:
            raise Refused("a manifest is its own evidence only with a #SYMBOL from outside its table")

    def _find_name(self, kind: str, name: str, cited: Cited) -> None:
        reports = (pattern for patterns in report_patterns().values() for pattern in patterns)
        if re.match(rf"(?s)\s*+(?:{'|'.join(reports)})", cited.text):
            raise Refused(
                "this gate does not read reports, and a failure would be named too. Cite the source"
            )
        if kind == "file" and not _IDENTIFIER.fullmatch(name):
            found = name in cited.text
        elif found := _has_whole(name, cited.text):
            comments = self._engine.scan(cited.path.name, cited.text).comments
            if not _has_whole(name, _blank(cited.text, comments)):
                raise Refused(f"{name} is only in a comment. Cite what the code has", "unresolved-pointer")
        if not found:
            raise Refused(f"the file does not have {name!r}, outside conformance rows", "unresolved-pointer")

    def _signature(self, rule: Rule, files: list[Cited]) -> Iterator[Refused]:
        try:
            self._engine.search(rule.signature, "")
            if any(self._engine.search(rule.signature, self._searched(rule, file)) for file in files):
                return
        except PatternError as error:
            yield Refused(f"the rule's signature cannot be used: {error}")
            return
        where = " in code, outside comments and strings" if rule.match_in else ""
        lack = "no cited file matches" if files else "the row needs a file that matches"
        yield Refused(f"{lack} the signature /{rule.signature}/{where}. Cite the file that applies the rule")

    def _searched(self, rule: Rule, file: Cited) -> str:
        if not rule.match_in:
            return file.text
        syntax = self._engine.scan(file.path.name, file.text)
        return (
            _blank(file.text, syntax.comments + syntax.strings) if syntax.kind in ("code", "broken") else ""
        )


def _has_whole(name: str, text: str) -> bool:
    """Whether `name` is there, and not as part of a longer word. `Class::name` is two names."""

    def has(part: str) -> bool:
        return len(part) > 1 and re.search(rf"(?<![\w$]){re.escape(part)}(?![\w$])", text) is not None

    return has(name) or all(map(has, name.split("::")))


def _blank(text: str, spans: list[Span]) -> str:
    data = bytearray(text.encode())
    for start, end in spans:
        data[start:end] = re.sub(rb"[^\n]", b" ", data[start:end])
    return data.decode(errors="replace")
