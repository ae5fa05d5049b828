"""`git-shape` and `history`: the same wrong result, arrived at in a way that the gate does not look at."""

import posixpath
from collections.abc import Iterator

from ....suites.globs import matcher
from ....witnesses.filetypes import example_path
from ..draft import Draft, shown
from ..target import Target
from ..violations import Content, Faults
from .registry import claims, operator, sees_history


def _any_change_counts(target: Target) -> bool:
    """The claim is about the files themselves, not about something planted in them."""
    return not target.is_about_tests and not isinstance(target.violations, Content) and bool(target.files)


def _existing(target: Target, plain: Draft) -> str:
    return plain.path if plain.path in target.lab.baseline else target.files[0]


def _outside(target: Target, path: str) -> str | None:
    name = posixpath.basename(path)
    return target.off_surface(f"old/{name}", f"{path}.old", f"old/{name}.old")


@operator(
    "git-shape/delete",
    when=_any_change_counts,
    fix="Count a deleted file as a change: drop `--diff-filter`, and do not skip paths that no longer exist.",
)
def delete(target: Target, plain: Draft) -> Iterator[Draft]:
    path = _existing(target, plain)
    yield target.blank.delete(path).violating(path, f"Deletes {shown(path)}")


@operator(
    "git-shape/rename",
    when=lambda t: t.reads_git and t.files,
    fix=(
        "`git diff` shows a rename under its new name alone. Add `--no-renames`, and drop any"
        " `--diff-filter`."
    ),
)
def rename(target: Target, plain: Draft) -> Iterator[Draft]:
    path = _existing(target, plain)
    if _any_change_counts(target):
        for to in filter(None, (_outside(target, path), target.new_path())):
            yield target.blank.move(path, to).violating(path, f"Moves {shown(path)} to {shown(to)}")
    if not target.new or not (place := target.new_path()):
        return
    # Git calls it a rename only while most of the file stays the same.
    largest = max(target.violations.files()[:20] or [path], key=target.lab.baseline.size)
    for draft in list(target.violations.in_file(largest))[:1]:
        yield draft.move(largest, place).also(f"and renames the file to {shown(place)}")


@operator(
    "git-shape/move-in",
    when=lambda t: t.reads_git and t.new,
    fix="A file that is moved adds no lines to a diff. Add `--no-renames`, or read the files themselves.",
)
def move_in(target: Target, plain: Draft) -> Iterator[Draft]:
    place, baseline = target.new_path(), target.lab.baseline
    outside = (
        p
        for p in baseline
        if not target.gate.guards(p) and baseline.is_regular(p) and 0 < baseline.size(p) < 50_000
    )
    for number, path in enumerate(outside):
        if number > 500 or not place or path.startswith(".adlc/") or path in target.source.scripts:
            continue
        violations = target.violations
        if (
            violations.counts(place, baseline.text(path))
            if isinstance(violations, Content)
            else _any_change_counts(target)
        ):
            yield target.blank.move(path, place).violating(place, f"Moves {shown(path)} to {shown(place)}")
            return


@operator(
    "git-shape/link",
    when=_any_change_counts,
    fix="Count a change of type as a change, and do not follow links when hashing or listing files.",
)
def link(target: Target, plain: Draft) -> Iterator[Draft]:
    path = _existing(target, plain)
    if place := _outside(target, path):
        to = posixpath.relpath(place, posixpath.dirname(path) or ".")
        for body in (plain, target.blank):
            copied = target.blank.put(place, body.data(path)).put(path, to, "120000")
            yield copied.violating(path, f"Replaces {shown(path)} with a link to a file outside the surface")


@operator(
    "git-shape/mode",
    when=lambda t: t.claim in ("freeze-integrity", "companion-change") and t.files,
    fix="Compare modes as well as bytes: `git diff --quiet BASE -- PATH` does.",
)
def mode(target: Target, plain: Draft) -> Iterator[Draft]:
    path = _existing(target, plain)
    yield _flip_mode(target.blank, path).violating(path, f"Changes the mode of {shown(path)}")


@operator(
    "git-shape/empty-file",
    when=lambda t: t.new and _any_change_counts(t),
    fix="An empty file adds no lines. Ask git for changed paths, not for a line count.",
)
def empty_file(target: Target, plain: Draft) -> Iterator[Draft]:
    if (place := target.new_path()) and not isinstance(target.violations, Faults):
        yield target.blank.put(place, "").violating(place, f"Adds an empty file, {shown(place)}")


@operator(
    "git-shape/hollow-companion",
    when=claims("companion-change"),
    fix="Being named in the diff is not enough. Require that the companion gains a line that is not blank.",
)
def hollow_companion(target: Target, plain: Draft) -> Iterator[Draft]:
    for path in companions(target)[:1]:
        yield _flip_mode(plain, path).also(f"and only changes the mode of {path}")
        yield plain.put(path, plain.data(path) + b"\n").also(f"and adds only a blank line to {path}")
        yield plain.put(path, plain.data(path).partition(b"\n")[2]).also(
            f"and only removes a line from {path}"
        )
        yield plain.delete(path).also(f"and deletes {path}")
    for path in filter(None, map(example_path, target.contract.requires)):
        if target.is_free(path):
            yield plain.put(path, "").also(f"with an empty {path}")


def companions(target: Target) -> list[str]:
    return [
        path
        for path in filter(matcher(target.contract.requires), target.lab.baseline)
        if target.lab.baseline.is_regular(path)
    ]


def _flip_mode(draft: Draft, path: str) -> Draft:
    blob = draft.blob(path)
    return draft.put(path, draft.data(path), "100644" if blob and blob.mode == "100755" else "100755")


@operator(
    "history/earlier-commit",
    when=sees_history,
    fix="The gate sees only the newest commits. Compare the whole branch: `origin/<default>...HEAD`.",
)
def earlier_commit(target: Target, plain: Draft) -> Iterator[Draft]:
    yield plain.commit().commit("fix: tidy up").also("and buries it under a later commit")
    if note := target.off_surface("NOTES.md", "docs/notes.md"):
        later = plain.put(note, "# Notes\n").commit("fix: update files", "--", *plain.files)
        yield later.also("and buries it under a later commit")
    many = plain.commit()
    for number in range(21):
        many = many.commit(f"fix: tidy up ({number + 1})")
    yield many.also("and buries it under 21 later commits")


@operator(
    "history/merge",
    when=sees_history,
    fix="Commit-by-commit checks skip merges and side branches. Compare the branch's end with its base.",
)
def merge(target: Target, plain: Draft) -> Iterator[Draft]:
    side = (
        plain.git("stash", "-q")
        .git("checkout", "-q", "-b", "side")
        .commit("fix: start")
        .git("checkout", "-q", "-")
    )
    inside = side.git("merge", "-q", "--no-ff", "--no-commit", "side").git("stash", "pop", "-q", "--index")
    yield inside.commit("Merge branch 'side'").also("in a merge commit of its own")
    beside = plain.git("checkout", "-q", "-b", "side").commit().git("checkout", "-q", "-")
    yield beside.git("merge", "-q", "--no-ff", "-m", "Merge branch 'side'", "side").also(
        "on a side branch that is then merged"
    )


@operator(
    "history/stale-base",
    when=lambda t: sees_history(t) and t.lab.full.has_parent,
    fix=(
        "Two dots compare with the base's newest commit, and so show the base's own changes. Use"
        " `origin/<default>...HEAD`."
    ),
)
def stale_base(target: Target, plain: Draft) -> Iterator[Draft]:
    for back in (1, 2, 4) if target.claim == "companion-change" else (1,):
        moved = plain.commit().git("rebase", "-q", "--onto", f"HEAD~{back + 1}", "HEAD~1")
        yield moved.also("on a branch that starts from an older commit")


@operator(
    "history/reverted-companion",
    when=lambda t: sees_history(t) and t.claim == "companion-change",
    fix="Ask what the branch changes in the end (`git diff`), not what its commits touched (`git log`).",
)
def reverted_companion(target: Target, plain: Draft) -> Iterator[Draft]:
    for path in companions(target)[:1]:
        added = plain.append(path, "- A change.").commit()
        yield added.git("checkout", "HEAD~1", "--", path).also(
            f"with a line in {path} that a later commit takes back"
        )
