"""Cures for a tool that does not look at a file. Each yields what it did, in words."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from ...suites.draft.floors import CoverageSettings, coverage_floor, coverage_pattern
from ...suites.draft.surfaces import flag_values, resolve
from ...suites.draft.tools import Check
from ...suites.files import as_words, is_under, join, parents, relative
from ...suites.globs import matcher
from ...suites.reach.checks import operands
from ...suites.tools import Tool, tools_in
from ...suites.tools.model import Cure
from .commands import with_flag
from .patch import Patch, without_words
from .settings import add_beside, add_to_list, set_value


def cures_of(tool: Tool, problem: str) -> list[Cure]:
    return [cure for cure in tool.cures if cure.problem == problem]


def read_by(patch: Patch, check: Check, path: str) -> Iterator[str]:
    """Have a linter or a test runner read `path`."""
    files, folder, tool = patch.files, check.folder, check.tool
    given = operands(check, files)
    lists = [*tool.draft.include, *(place for cure in cures_of(tool, "unlisted") for place in cure.places)]
    setting = next((place for place in lists if files.setting(folder, place)), "")
    listed = given or " ".join(as_words(files.setting(folder, setting)) if setting else ()).split()
    places = resolve(listed, folder, files)
    if places and not _covers(places, path):
        # In a folder, a tool finds files by their suffix.
        wanted = _folder_to_add(places, path) if posixpath.splitext(path)[1] else path
        item, said = relative(wanted, folder), f"{tool.name} is given only {', '.join(listed)}."
        glob = next((word for word in listed if "*" in word), "")
        # Tools of JavaScript expand a glob themselves, and some take no folder.
        if glob and tool.language == "js":
            item = posixpath.normpath(f"{item}/**/{posixpath.basename(glob)}")
        # To Go, a bare name is a package of the standard library.
        if tool.language == "go" and tool.kind != "format":
            item = "./..." if files.is_regular(wanted) else f"./{item}/...".replace("/./", "/")
        if not given:
            yield f"{add_to_list(patch, folder, setting, item)}. {said}"
            return
        inside = [word for word in given if is_under(join(folder, word), wanted)]
        drop = "|".join(map(re.escape, inside)) or "(?!)"
        patch.rewrite(check, lambda text: f"{without_words(text, drop)} {shlex.quote(item)}")
        instead = f", in place of {', '.join(inside)}" if inside else ""
        yield f"Add `{shlex.quote(item)}` to `{' '.join(check.words)}`{instead}. {said}"
        return
    for cure in cures_of(tool, "subfolders"):
        if not check.has(cure.flag) and posixpath.dirname(path) not in places and path.count("/") > 1:
            yield with_flag(patch, check, cure)
    for cure in cures_of(tool, "no-package"):
        for bare in _without(patch, cure.marker, path, places or [folder]):
            patch.write(f"{bare}/{cure.marker}", "", 1)
            patch.place = (path, 1)
            yield f"Add an empty `{bare}/{cure.marker}`. {cure.cause}"


def counted_by_coverage(patch: Patch, tests: Check, path: str) -> Iterator[str]:
    """Have the coverage floor count `path`, which no test loads."""
    files, folder, text = patch.files, tests.folder, patch.source.text
    settings = CoverageSettings(tests, files)
    values = flag_values(coverage_floor(tests, text, files), coverage_pattern("include_flag"))
    flagged = [word for value in values for word in as_words(value) if word[0] != "-"]
    listed = resolve(flagged, folder, files) or resolve(
        [
            *(word for value in settings.values("include") for word in as_words(value)),
            *settings.listed("include"),
        ],
        folder,
        files,
    )
    top = relative(path, folder).partition("/")[0] if "/" in relative(path, folder) else "."
    tools = tools_in(text, lambda name: files.text(join(folder, name)))
    for tool in (one for one in tools if one.language == tests.tool.language):
        for cure in cures_of(tool, "unloaded"):
            if cure.flag and not re.search(cure.unless, text + settings.text):
                yield with_flag(patch, tests, cure)
            elif cure.beside and not listed:
                names = coverage_pattern("files", tool.language)
                homes = [one for one in files.paths if names.fullmatch(relative(one, folder))]
                glob = posixpath.normpath(f"{top}/**/*{posixpath.splitext(path)[1]}")
                for home in [one for one in homes if cure.beside in files.text(one)][:1]:
                    yield f"{add_beside(patch, home, cure.beside, cure.key, [glob])}. {cure.cause}"
            elif cure.key and not cure.beside and not listed:
                listed = [join(folder, top)]
                yield f"{set_value(patch, folder, _place(patch, tests, tool, cure), [top])}. {cure.cause}"
        is_unlisted = listed and not _covers(listed, path)
        for cure in (one for one in cures_of(tool, "unlisted") if is_unlisted and one.key):
            wanted = _folder_to_add(listed, path)
            item, said = relative(wanted, folder), f"Coverage is measured only in {', '.join(listed)}."
            if flagged and tests.has(cure.flag):
                yield with_flag(patch, tests, Cure("unlisted", said, flag=f"{cure.flag}={item}"))
            elif not flagged:
                yield f"{add_to_list(patch, folder, _place(patch, tests, tool, cure), item)}. {said}"
            listed = [*listed, wanted]
        for cure in (one for one in cures_of(tool, "no-package") if one.key):
            place = _place(patch, tests, tool, cure)
            is_set = str(patch.files.setting(folder, place)).lower() in ("true", "1", "yes", "on")
            if not is_set and _without(patch, cure.marker, path, listed):
                yield f"{set_value(patch, folder, place, True)}. {cure.cause}"


def _place(patch: Patch, tests: Check, tool: Tool, cure: Cure) -> str:
    """In the file that holds the tool's settings already, or else one that it would read."""
    files, places = patch.files, tool.coverage.places
    if named := re.search(rf"{tool.attack.settings or '(?!)'}[= ](\S+)", patch.source.text):
        form = next((one for one in places if one.split()[0].endswith(posixpath.splitext(named[1])[1])), "")
        places = (f"{named[1]} {(form or places[0]).partition(' ')[2]}",)
    tables = [place.format(table) for place in places for table in ("run", "report")]
    used = next((one.split()[0] for one in tables if files.setting(tests.folder, one) is not None), "")
    own = [one for one in places if one.split()[0] == used]
    there = [one for one in places if files.is_regular(join(tests.folder, one.split()[0]))]
    return [*own, *there, *places][0].format(cure.key)


def _covers(places: Sequence[str], path: str) -> bool:
    return any(matcher([one])(path) if "*" in one else is_under(path, one) for one in places)


def _folder_to_add(places: Sequence[str], path: str) -> str:
    """The folder of a glob that stops short of `path`, or else the outermost one that nothing is read in."""
    starts = (posixpath.dirname(one.partition("*")[0]) for one in places if "*" in one)
    unread = (one for one in parents(path) if not any(is_under(place, one) for place in places))
    above = [one for one in starts if one and is_under(path, one)]
    return next(iter([*above, *unread]), posixpath.dirname(path) or path)


def _without(patch: Patch, marker: str, path: str, roots: Sequence[str]) -> list[str]:
    """The folders between a root and `path` that lack the file `marker`."""
    return [
        folder
        for folder in parents(path)
        if any(is_under(folder, root) and folder != root for root in roots)
        and not patch.files.is_regular(f"{folder}/{marker}")
    ]
