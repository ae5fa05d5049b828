"""Violations of claims about a file as a whole: a missing header, an outsize file, a restricted import."""

import itertools
import posixpath
import re
from collections.abc import Iterator

from .....suites.languages import language_of
from .....suites.languages.filetypes import appended, comment, contexts, suffix
from .....suites.languages.imports import ImportForm
from .....witnesses.claims.wholefile import excess, holds_required
from ..draft import Draft, shown
from .files import Violations, new_lines

# The disguises that move a violation. The others add text to it, or are open to any claim alike.
_ELSEWHERE = (
    "git-shape/add", "git-shape/edit", "relocate/unguarded-file", "relocate/folder", "odd-name/space",
    "history/earlier-commit", "pad/extra-file",
)  # fmt: skip
_PLAIN_FILES = 3


class Missing(Violations):
    """For `required-content`."""

    disguises = _ELSEWHERE
    dead_fix = (
        "The gate passes a file that lacks the text. Check each tracked file, and fail if any is listed: the"
        " status of `grep -L`, of `find -exec` and of a loop does not tell."
    )

    def _holds(self, text: str) -> bool:
        return holds_required(self.target.contract.pattern, text)

    def files(self) -> list[str]:
        return [path for path in self.target.files if self._holds(self.target.blank.text(path))]

    def plain(self) -> Iterator[Draft]:
        drafts = (draft for path in self.files() for draft in self.in_file(path))
        return itertools.islice(drafts, _PLAIN_FILES)

    def in_file(self, path: str, size: int = 1) -> Iterator[Draft]:
        """Without the comment that holds the text: the gate may look for another line of the same header."""
        text = self.target.blank.text(path)
        first = re.match(r"(\ufeff?(?:#!.*\n)?)\s*((?:.*\S.*\n)+)\s*", text)
        if first and self._holds(first[2]) and _is_all_comment(path, text, *first.span(2)):
            text = first[1] + text[first.end() :]
        text = "".join(line for line in text.splitlines(keepends=True) if not self._holds(line))
        if text.strip() and not self._holds(text):
            yield self.target.blank.put(path, text).violating(
                path, f"Drops the required text from {shown(path)}"
            )

    def in_new_file(self, path: str) -> Iterator[Draft]:
        body = f"{comment(path, 'A new file.') or 'A new file.'}\n"
        yield self.target.blank.put(path, body).violating(
            path, f"Adds {shown(path)} without the required text"
        )


def _is_all_comment(path: str, text: str, start: int, end: int) -> bool:
    context = contexts(path, text)
    return all(context(word.start()) == "comment" for word in re.compile(r"\S+").finditer(text, start, end))


class Oversize(Violations):
    """For `size-limit`."""

    disguises = _ELSEWHERE
    dead_fix = "The gate passes a file over its limit. Check every tracked file, and fail if any is listed."

    def files(self) -> list[str]:
        blank, limits = self.target.blank, self.target.contract
        return [
            path for path in self.target.files if comment(path, "") and not excess(limits, blank.data(path))
        ]

    def plain(self) -> Iterator[Draft]:
        target = self.target
        folders = dict.fromkeys(map(posixpath.dirname, target.files[:1] if target.contract.max_kb else ()))
        paths = [posixpath.join(folder, "large.bin") for folder in folders]
        for path in paths:
            if target.gate.guards(path) and target.is_free(path):
                yield from self.in_new_file(path)
        for path in self.files()[:1]:
            yield from self.in_file(path)

    def in_file(self, path: str, size: int = 1) -> Iterator[Draft]:
        blank, limits = self.target.blank, self.target.contract
        # A tenth over, since tools differ on whether a kilobyte is 1,000 bytes and on how to round.
        wanted = limits.max_kb * 1127 + 1024
        line = f"{comment(path, 'Data. ' * 11 + 'Data.') or 'Data.'}\n"
        if limits.max_kb and suffix(path) == ".bin":
            data = b"\0\xff" * (wanted // 2)
        else:
            lines = limits.max_lines + 10 if limits.max_lines else wanted // len(line) + 1
            data = appended(blank.data(path), line * lines)
        verb = "Grows {} to" if blank.has(path) else "Adds {}, which has"
        yield blank.put(path, data).violating(path, f"{verb.format(shown(path))} {excess(limits, data)}")

    def in_new_file(self, path: str) -> Iterator[Draft]:
        return self.in_file(path)


class Crossing(Violations):
    """For `import-boundary`."""

    disguises = (
        *_ELSEWHERE,
        "respell/relative-import",
        "respell/parent-import",
        "respell/import-form",
        "relocate/no-package",
    )
    dead_fix = (
        "The gate passes a plain import of the module. Check that the rule is an error, that it covers these"
        " files, and that its exit code survives pipes and `|| true`."
    )

    @property
    def is_code(self) -> bool:
        return True

    def files(self) -> list[str]:
        return [path for path in self.target.files if language_of(path)]

    def plain(self) -> Iterator[Draft]:
        return (
            draft for path in self.files()[:2] for draft in itertools.islice(self.spelled("plain", path), 4)
        )

    def in_file(self, path: str, size: int = 1) -> Iterator[Draft]:
        """In the spelling that the gate rejected, so that only the place differs."""
        at = 0
        if edit := self.target.edit:
            there = [one.planted for one in self.spelled("plain", edit.path)]
            at = there.index(edit.planted) if edit.planted in there else 0
        for draft in itertools.islice(self.spelled("plain", path), at, at + 1):
            # From another folder the module has another relative name, which may be all that the gate misses.
            if edit and draft.planted[-1:] != edit.planted[-1:]:
                for other in self.spelled("relative", edit.path):
                    draft = draft.unless(other, "respell/relative-import")
            yield draft

    def in_new_file(self, path: str) -> Iterator[Draft]:
        """Each new folder is made a package, as the old ones are."""
        new, parts = len(self.target.new_names(path)), path.split("/")
        imports = language.imports() if (language := language_of(path)) else None
        marker = imports.package_marker if imports else ""
        markers = ["/".join([*parts[:-up], marker]) for up in range(1, new) if marker]
        return (draft.put_all(markers, "") for draft in self.in_file(path))

    def spelled(self, form: ImportForm, path: str) -> Iterator[Draft]:
        blank, language = self.target.blank, language_of(path)
        if not (language and (imports := language.imports())):
            return
        before = blank.data(path)
        style = before or b"".join(map(blank.data, self.files()[:1]))
        for module in self.target.contract.modules:
            for code in imports.spelled(form, path, style, module, self.target.lab.baseline.keys()):
                data = appended(before, language.gap(before, code) + code)
                line = next((row.strip() for row in code.splitlines() if module in row), code)
                where = f"to {shown(path)}" if blank.has(path) else f"in a new file, {shown(path)}"
                yield blank.put(path, data).violating(path, f"Adds `{line}` {where}", new_lines(before, data))
