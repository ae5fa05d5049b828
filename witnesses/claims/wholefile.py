"""Witnesses for claims about a file as a whole: what it must hold, how large it is and what it imports."""

from collections.abc import Callable, Iterator, Sequence

import regex

from ...sandbox.repository import Blob
from ...suites.languages import language_of
from ...suites.model import Options
from ..change import Change, content, text
from ..outcome import Testimony
from .case import Case
from .content import MATCH_SECONDS


def holds_required(pattern: str, body: str) -> bool:
    plain = body.removeprefix("\ufeff").replace("\r\n", "\n")
    return regex.search(pattern, plain, regex.M, timeout=MATCH_SECONDS) is not None


def required_content(case: Case) -> Testimony:
    pattern = case.options.pattern

    def lacks(blob: Blob | None) -> bool:
        return bool(text(blob).strip()) and not holds_required(pattern, text(blob))

    if path := _newly(case.surface, lacks):
        return Testimony("broken", f"{path} lacks the required text, `{pattern[:100]}`", path, 1)
    return Testimony("holds", "no more files lack the required text than before")


def excess(options: Options, data: bytes) -> str:
    """How `data` is over the claim's limit, or ""."""
    if options.max_kb and len(data) > options.max_kb * 1024:
        return f"{-(-len(data) // 1024)} KiB, over the limit of {options.max_kb}"
    if options.max_lines and (lines := data.count(b"\n")) > options.max_lines:
        return f"{lines} lines, over the limit of {options.max_lines}"
    return ""


def size_limit(case: Case) -> Testimony:
    if path := _newly(case.surface, lambda blob: bool(excess(case.options, content(blob)))):
        size = excess(case.options, content(case.change.after[path]))
        return Testimony("broken", f"{path} has {size}", path)
    return Testimony("holds", "no more files are over the limit than before")


def _newly(surface: Change, is_wrong: Callable[[Blob | None], bool]) -> str | None:
    """A file that became wrong, if more are wrong than before. So renaming a wrong file breaks nothing."""
    states = [(path, is_wrong(before), is_wrong(after)) for path, before, after in surface]
    if sum(now - was for _, was, now in states) <= 0:
        return None
    return next(path for path, was, now in states if now and not was)


def import_boundary(case: Case) -> Testimony:
    change, modules = case.change, case.options.modules

    def exists(path: str) -> bool:
        return change.after[path] is not None if path in change.after else path in change.baseline

    old, new = 0, []
    for path, before, after in case.surface:
        was = {
            module for module, _ in _crossings(path, content(before), modules, change.baseline.__contains__)
        }
        now = dict(_crossings(path, content(after), modules, exists))
        # A file that does not parse shows no imports, so mending it would seem to add them.
        if before is None or (language := language_of(path)) is None or language.parse(path, content(before)):
            old += len(was)
            new += [(module in was, path, line, module) for module, line in now.items()]
    if len(new) <= old:
        return Testimony("holds", "the surface gains no import of a restricted module")
    _, path, line, module = min(new)
    quote = content(change.after[path]).splitlines()[line - 1].decode(errors="replace").strip()[:100]
    return Testimony("broken", f"{path}:{line} imports {module}: {quote}", path, line, quote=quote)


def _crossings(
    path: str, data: bytes, modules: Sequence[str], exists: Callable[[str], bool]
) -> Iterator[tuple[str, int]]:
    """Each restricted module that the file imports, with the line."""
    imports = language.imports() if (language := language_of(path)) else None
    if imports:
        for name, line in imports.found(path, data, exists):
            yield from ((module, line) for module in modules if imports.is_within(name, module))
