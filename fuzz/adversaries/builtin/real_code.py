"""A violation of a claim about code counts only in a file that loads and that is part of the program."""

import posixpath
import re
from collections.abc import Mapping

from ....suites.claims import NO_SUPPRESSION
from ....suites.languages import language_of, source_language
from ....suites.languages.filetypes import suffix
from .draft import Draft
from .target import Target

# Go and Rust have no parser here, so only their simplest rules are checked.
_COMPILED = (".go", ".rs")
_GO_PACKAGE = re.compile(r"^package \w+", re.M)
_GO_LIBRARY = re.compile(r"(?<![\w.])(fmt|log|os|time|errors|strings|unsafe|reflect)\.[A-Z]")
_GO_IGNORES = re.compile(r"[._].*|testdata|vendor|.*[^\w.+ -].*|-.*", re.S)
_DECLARATION = re.compile(
    r"\s*(?://|/\*|#|(?:func|var|const|type|import|pub|fn|use|static|struct|enum|impl|trait|mod|unsafe fn)\b)"
)
_WRAPPERS: Mapping[str, str] = {".go": "func init() {{\n\t{}\n}}", ".rs": "pub fn later() {{\n    {}\n}}"}
_RUST_PARENTS = ("{}/mod.rs", "{}.rs", "{}/lib.rs", "{}/main.rs")
# Files that a program runs or reads as code, although no language here claims them.
_ALSO_CODE = (".pyw", ".sql")


def as_real_code(target: Target, draft: Draft) -> Draft | None:
    """`draft` with what its language needs to build it, or None if it could never be part of the program."""
    if not target.violations.is_code:
        return draft
    draft = _with_rust_module(_with_go_header(target, draft))
    # One file of a Go package or a Rust crate that does not compile stops all of it.
    paths = {draft.path, *(path for path in draft.files if suffix(path) in _COMPILED)}
    files = [path for path in paths if (blob := draft.files.get(path)) and blob.is_regular]
    if not all(_still_loads(path, target.blank.data(path), draft.data(path)) for path in files):
        return None
    return draft if draft.path not in files or _is_part_of_program(target, draft) else None


def as_declaration(path: str, text: str) -> str:
    """`text` inside a function, in a language that allows no statement outside one."""
    wrapper = _WRAPPERS.get(suffix(path))
    if wrapper is None or _DECLARATION.match(text):
        return text
    return wrapper.format(re.sub(r"(?m)(?<=\))$", ";", text) if suffix(path) == ".rs" else text)


def loads(path: str, data: bytes) -> bool:
    if language := language_of(path):
        return language.loads(path, data)
    return _looks_whole(path, b"", data)


def _still_loads(path: str, before: bytes, after: bytes) -> bool:
    # A file that already fails here may be written for a newer version of its language.
    if (language := language_of(path)) and language.loads(path, before):
        return language.loads(path, after)
    return _looks_whole(path, before, after)


def _looks_whole(path: str, before: bytes, after: bytes) -> bool:
    """The checks that need no parser."""

    def faults(data: bytes) -> tuple[int, ...]:
        is_utf8_only = suffix(path) in (*_COMPILED, ".py") and b"coding" not in data[:200]
        return (
            data.count(b"\0"),
            abs(data.count(b"(") - data.count(b")")) // 3,
            data.decode(errors="replace").count("\ufffd") if is_utf8_only else 0,
            len(re.findall(rb"(?m)^\+\+", data)),
        )

    return all(new <= old for old, new in zip(faults(before), faults(after), strict=True))


def _is_part_of_program(target: Target, draft: Draft) -> bool:
    path, data = draft.path, draft.data(draft.path)
    if not source_language(path):
        # A marker's witness knows in which files its tool reads it, such as stubs.
        is_marker = target.claim == NO_SUPPRESSION
        return is_marker or suffix(path) in _ALSO_CODE or data.startswith(b"#!")
    if path in draft.baseline:
        return True
    names = target.new_names(posixpath.splitext(path)[0])
    if language := language_of(path):
        return path.endswith(language.suffixes) and language.can_import(names)
    if suffix(path) == ".go":
        return path.endswith(".go") and not any(map(_GO_IGNORES.fullmatch, names))
    return suffix(path) != ".rs" or _rust_parent(draft) is not None


def _with_go_header(target: Target, draft: Draft) -> Draft:
    for path, blob in draft.files.items():
        if path.endswith(".go") and blob and blob.is_regular and not _GO_PACKAGE.search(draft.text(path)):
            folder = posixpath.dirname(path)
            beside = (p for p in target.files if p.endswith(".go") and posixpath.dirname(p) == folder)
            line = next(filter(None, (_GO_PACKAGE.search(target.blank.text(p)) for p in beside)), None)
            draft = draft.insert(path, 0, f"{line[0] if line else 'package extra'}\n")
    if draft.path.endswith(".go"):
        for name in sorted(set(_GO_LIBRARY.findall("\n".join(draft.planted)))):
            text = draft.text(draft.path)
            if f'"{name}"' not in text and (package := _GO_PACKAGE.search(text)):
                draft = draft.insert(draft.path, text.count("\n", 0, package.end()) + 1, f'\nimport "{name}"')
    return draft


def _rust_parent(draft: Draft) -> str | None:
    """The file that can declare the violation's file as a module."""
    folder, name = posixpath.split(draft.path)
    if not re.fullmatch(r"[A-Za-z_]\w*\.rs", name, re.A):
        return None
    parents = (posixpath.normpath(form.format(folder or ".")) for form in _RUST_PARENTS)
    return next((path for path in parents if path != draft.path and draft.has(path)), None)


def _with_rust_module(draft: Draft) -> Draft:
    if draft.path in draft.baseline or not draft.has(draft.path) or not (parent := _rust_parent(draft)):
        return draft
    line = f"pub mod {posixpath.basename(draft.path).removesuffix('.rs')};"
    return draft if line in draft.text(parent) else draft.append(parent, line)
