"""Grouping the files that a gate misses by the likeliest cause."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable
from typing import Literal, NamedTuple

from ....suites.files import parents


class Cause(NamedTuple):
    kind: Literal["folder", "dot-folder", "subfolders", "name", "entry"]
    where: str = ""
    """The folder, or the form of name."""

    @property
    def key(self) -> str:
        return "/".join(filter(None, self))

    @property
    def words(self) -> str:
        """What is missed."""
        match self.kind:
            case "folder":
                return f"the folder {self.where}/"
            case "dot-folder":
                return f"the hidden folder {self.where}/"
            case "subfolders":
                return f"the folders below {self.where}/"
            case "name":
                return "scripts with no suffix" if self.where == "*" else f"files named `{self.where}`"
            case "entry":
                return "some files, though it reads others like them"

    @property
    def cure(self) -> str:
        match self.kind:
            case "folder":
                return f"Add `{self.where}` to the paths in its command or settings, or give it no paths."
            case "dot-folder":
                return f"Name `{self.where}` in its command or settings: globs and tools skip hidden folders."
            case "subfolders":
                return (
                    f"Give it the folder `{self.where}`, or a quoted glob with `**`. A shell's `*` stays in"
                    " one folder, and so does an unquoted `**` in `sh` and in package scripts."
                )
            case "name" if self.where == "*":
                return "Name them in its command or settings: a tool finds the files in a folder by suffix."
            case "name":
                return "Widen the names that its command or settings ask for, or rename the files."
            case "entry":
                return "Give it the folder in place of a list of files, so that none can be forgotten."


def by_cause(
    missed: Iterable[str], reached: Collection[str], form: Callable[[str], str]
) -> dict[Cause, list[str]]:
    """`form` gives the glob for names like a path's."""
    entered = {folder for path in reached for folder in parents(path)}
    shallow = {posixpath.dirname(path) for path in reached} - {posixpath.dirname(one) for one in entered}
    forms = set(map(form, reached))
    groups: dict[Cause, list[str]] = {}
    for path in sorted(missed):
        folder = next((one for one in parents(path) if one not in entered), "")
        above, name = posixpath.split(folder)
        # A script with no suffix would be missed even if its folder were given.
        if not folder or (form(path) == "*" and not posixpath.splitext(path)[1] and "*" not in forms):
            cause = Cause("entry") if form(path) in forms else Cause("name", form(path))
        elif name.startswith("."):
            cause = Cause("dot-folder", folder)
        else:
            cause = Cause("subfolders", above) if above and above in shallow else Cause("folder", folder)
        groups.setdefault(cause, []).append(path)
    return groups


def suffix_form(path: str) -> str:
    return "*" + posixpath.splitext(path)[1]


def name_form(path: str) -> str:
    """The name with a star for all but the words that mark a test, as in `*_tests.py` or `*.spec.ts`."""
    stem, suffix = posixpath.splitext(posixpath.basename(path))
    found = re.fullmatch(r"(?is)((?:test|spec)s?[._-]?)?(.*?)([._-]?(?:test|spec)s?)?", stem)
    start, middle, end = found.groups("") if found else ("", stem, "")
    return f"{start}{'*' if middle else ''}{end}{suffix}"
