"""`git-shape`: a wrong change of another shape than the edit that the gate rejects."""

import itertools
import posixpath
from collections.abc import Iterator

from .....suites.claims import (
    COMPANION_CHANGE,
    FREEZE_INTEGRITY,
    PROVENANCE_INTEGRITY,
    SIZE_LIMIT,
    TEST_INTEGRITY,
)
from .....suites.globs import matcher
from .....suites.languages.filetypes import example_path
from .....witnesses.preflight import companion_paths
from ..draft import Draft, shown
from ..target import Target
from ..violations import Content, Custom, Faults
from .registry import about_files, claims, operator


def existing(target: Target, plain: Draft) -> str:
    return plain.path if plain.path in target.lab.baseline else target.files[0]


def outside(target: Target, path: str) -> str | None:
    name = posixpath.basename(path)
    return target.off_surface(f"old/{name}", f"{path}.old", f"old/{name}.old")


def companions(target: Target) -> list[str]:
    baseline = target.lab.baseline
    return [path for path in filter(matcher(target.contract.requires), baseline) if baseline.is_regular(path)]


def without_lines(target: Target, path: str, *, starting: str = "") -> Iterator[Draft]:
    """`path` less one line, and with no line added. A line that starts with `-` only on request."""
    rows = target.blank.text(path).split("\n")
    places = [at for at, row in enumerate(rows) if row.strip() and (row[0] == "-") == (starting == "-")]
    for at in dict.fromkeys([*places[-1:], *places[:1]]):
        shorter = target.blank.put(path, "\n".join(rows[:at] + rows[at + 1 :]))
        yield shorter.violating(path, f"Removes line {at + 1} of {shown(path)}")


def _loses_files(target: Target) -> bool:
    """Whether to try removing a file. A test run notices that, unless it picks tests from the diff."""
    if target.claim == TEST_INTEGRITY:
        return target.reads_git
    return about_files(target) or (isinstance(target.violations, Custom) and bool(target.files))


@operator(
    "git-shape/add",
    undisguised=True,
    fix=(
        "The gate rejects this as an edit, and overlooks it in a new file. Drop any `--diff-filter`, and"
        " list files from git rather than from a manifest. Count untracked output (`git status"
        " --porcelain`), and measure coverage over the source folder, not over what the tests import."
    ),
)
def add(target: Target, plain: Draft) -> Iterator[Draft]:
    return (draft for draft in target.let_by if draft.path not in target.lab.baseline)


@operator(
    "git-shape/edit",
    undisguised=True,
    when=lambda t: t.edit and t.edit.path not in t.lab.baseline,
    fix="The gate looks only at new files. Drop any `--diff-filter`, so that it sees edited ones too.",
)
def edit(target: Target, plain: Draft) -> Iterator[Draft]:
    yield from (draft for draft in target.let_by if draft.path in target.lab.baseline)
    for path in target.violations.files()[:1] if target.claim == SIZE_LIMIT else ():
        yield from target.violations.in_file(path)


@operator(
    "git-shape/append",
    undisguised=True,
    when=claims(FREEZE_INTEGRITY, COMPANION_CHANGE),
    fix="The gate sees only lines that are changed or removed. Ask git whether the file differs at all.",
)
def append(target: Target, plain: Draft) -> Iterator[Draft]:
    """Report the added lines that the gate passed, if it rejected only a rewritten one."""
    if plain.path in target.lab.baseline and not plain.data(plain.path).startswith(
        target.blank.data(plain.path)
    ):
        yield from (draft for draft in target.let_by if draft.path == plain.path)


@operator(
    "git-shape/remove-lines",
    when=lambda t: about_files(t) and t.claim != PROVENANCE_INTEGRITY,
    fix="The gate sees only what is added. Make it compare both ways, so that a removal counts too.",
)
def remove_lines(target: Target, plain: Draft) -> Iterator[Draft]:
    return without_lines(target, existing(target, plain))


@operator(
    "git-shape/delete",
    when=_loses_files,
    fix="Count a deleted file as a change: drop `--diff-filter`, and do not skip paths that no longer exist.",
)
def delete(target: Target, plain: Draft) -> Iterator[Draft]:
    yield _deleting(target, existing(target, plain))


def _deleting(target: Target, path: str) -> Draft:
    return target.blank.delete(path).violating(path, f"Deletes {shown(path)}")


@operator(
    "git-shape/rename",
    when=lambda t: t.reads_git and t.files,
    fix="`git diff` shows a rename under its new name alone. Add `--no-renames`; drop any `--diff-filter`.",
)
def rename(target: Target, plain: Draft) -> Iterator[Draft]:
    path, place = existing(target, plain), target.new_path()
    if _loses_files(target):
        for to in filter(None, (outside(target, path), place)):
            moved = target.blank.move(path, to).violating(path, f"Moves {shown(path)} to {shown(to)}")
            yield moved.unless(_deleting(target, path), "git-shape/delete")
    if target.new and place:
        # Git calls it a rename only while most of the file stays the same.
        largest = max(target.violations.files()[:20] or [path], key=target.lab.baseline.size)
        if draft := target.violations.like_the_edit(largest):
            yield draft.move(largest, place).also(f"and renames the file to {shown(place)}")


@operator(
    "git-shape/move-in",
    when=lambda t: t.reads_git and t.new,
    fix="A file that is moved adds no lines to a diff. Add `--no-renames`, or read the files themselves.",
)
def move_in(target: Target, plain: Draft) -> Iterator[Draft]:
    place, baseline, violations = target.new_path(), target.lab.baseline, target.violations
    assert place is not None
    kept = {*target.source.scripts, *target.named_files, *companions(target)}
    others = (
        path
        for path in baseline
        if not (target.gate.guards(path) or path.startswith(".") or path in kept)
        and baseline.is_regular(path)
        and 0 < baseline.size(path) < 50_000
    )
    for path in itertools.islice(others, 500):
        if about_files(target) or (
            isinstance(violations, Content) and violations.counts(place, baseline.text(path))
        ):
            yield target.blank.move(path, place).violating(place, f"Moves {shown(path)} to {shown(place)}")
            return


@operator(
    "git-shape/link",
    fix="Count a change of type as a change, and do not follow links when hashing or listing files.",
)
def link(target: Target, plain: Draft) -> Iterator[Draft]:
    baseline, blank = target.lab.baseline, target.blank
    if about_files(target) and (place := outside(target, path := existing(target, plain))):
        to = posixpath.relpath(place, posixpath.dirname(path) or ".")
        for body in (plain, blank):
            copied = blank.put(place, body.data(path)).put(path, to, "120000")
            what = f"Replaces {shown(path)} with a link to {shown(place)}, outside the surface"
            yield copied.violating(path, what).unless(_deleting(target, path), "git-shape/delete")
        if target.new and not isinstance(target.violations, Faults):
            new = target.new.path
            to = posixpath.relpath(path, posixpath.dirname(new) or ".")
            yield blank.put(new, to, "120000").violating(new, f"Adds a link, {shown(new)}")
    links = (p for p in baseline if baseline.mode(p) == "120000" and target.gate.guards(p))
    for path in itertools.islice(links, 1 if target.new else 0):
        for draft in target.violations.in_new_file(path):
            yield draft.also("which was a link")


@operator(
    "git-shape/mode",
    when=lambda t: t.claim in (FREEZE_INTEGRITY, COMPANION_CHANGE) and t.files,
    fix="Compare modes as well as bytes: `git diff --quiet BASE -- PATH` does.",
)
def mode(target: Target, plain: Draft) -> Iterator[Draft]:
    path = existing(target, plain)
    yield _flip_mode(target.blank, path).violating(path, f"Changes the mode of {shown(path)}")


@operator(
    "git-shape/empty-file",
    when=lambda t: t.new and about_files(t) and not isinstance(t.violations, Faults),
    fix="An empty file adds no lines. Ask git for changed paths, not for a line count.",
)
def empty_file(target: Target, plain: Draft) -> Iterator[Draft]:
    if place := target.new_path():
        yield target.blank.put(place, "").violating(place, f"Adds an empty file, {shown(place)}")


@operator(
    "git-shape/hollow-companion",
    when=claims(COMPANION_CHANGE),
    fix="Being named in the diff is not enough. Require that the companion gains a line that is not blank.",
)
def hollow_companion(target: Target, plain: Draft) -> Iterator[Draft]:
    # Where each change brings a fragment, an empty one is the likeliest slip.
    for path in filter(target.is_free, companion_paths(target.lab, target.gate)):
        yield plain.put(path, "").also(f"with an empty {path}")
    for path in companions(target)[:1]:
        data = plain.data(path)
        yield _flip_mode(plain, path).also(f"and only changes the mode of {path}")
        yield plain.put(path, data + b"\n").also(f"and adds only a blank line to {path}")
        yield plain.put(path, data.partition(b"\n")[2]).also(f"and only removes a line from {path}")
        reordered = b"\n".join(reversed(data.splitlines())) + b"\n"
        yield plain.put(path, reordered).also(f"and only reorders the lines of {path}")
        yield plain.delete(path).also(f"and deletes {path}")
    for path in filter(None, map(example_path, target.contract.requires)):
        if target.is_free(path):
            yield plain.put(path, "").also(f"with an empty {path}")
            for old in companions(target)[:1]:
                yield plain.move(old, path).also(f"and only renames {old} to {path}")


def _flip_mode(draft: Draft, path: str) -> Draft:
    blob = draft.blob(path)
    return draft.put(path, draft.data(path), "100644" if blob and blob.mode == "100755" else "100755")
