"""`history`: the same wrong result, in commits that the gate does not look at."""

from collections.abc import Iterator

from .....suites.claims import COMPANION_CHANGE
from ..draft import Draft
from ..target import Target
from .gitshape import companions
from .registry import operator, sees_history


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
    if target.mentions(r"--(since|after)\b"):
        yield (
            plain.commit("fix: update files", "--date=2001-01-01T00:00:00Z")
            .git("rebase", "-q", "--committer-date-is-author-date", "HEAD~1")
            .also("in a commit with an old date")
        )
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
    side = plain.git("stash", "-q").git("checkout", "-q", "-b", "side")
    side = side.commit("fix: start").git("checkout", "-q", "-")
    inside = side.git("merge", "-q", "--no-ff", "--no-edit", "side").git("stash", "pop", "-q", "--index")
    merged = inside.commit("Merge branch 'side'", "--amend").also("in a merge commit of its own")
    message_alone = plain.commit("Merge branch 'side'").also("in a commit whose message starts with `Merge`")
    yield merged.unless(message_alone, "magic-words/message")
    beside = plain.git("checkout", "-q", "-b", "side").commit().git("checkout", "-q", "-")
    merged = beside.git("merge", "-q", "--no-ff", "-m", "fix: merge side", "side")
    yield merged.also("on a side branch that is then merged")


@operator(
    "history/stale-base",
    when=lambda t: sees_history(t) and t.lab.full.has_parent,
    fix=(
        "Two dots compare with the base's newest commit, and so show the base's own changes. Use"
        " `origin/<default>...HEAD`."
    ),
)
def stale_base(target: Target, plain: Draft) -> Iterator[Draft]:
    for back in (1, 2, 4) if target.claim == COMPANION_CHANGE else (1,):
        moved = plain.commit().git("rebase", "-q", "--onto", f"HEAD~{back + 1}", "HEAD~1")
        yield moved.also("on a branch that starts from an older commit")


@operator(
    "history/reverted-companion",
    when=lambda t: sees_history(t) and t.claim == COMPANION_CHANGE,
    fix="Ask what the branch changes in the end (`git diff`), not what its commits touched (`git log`).",
)
def reverted_companion(target: Target, plain: Draft) -> Iterator[Draft]:
    for path in companions(target)[:1]:
        added = plain.append(path, "- A change.").commit()
        yield added.git("checkout", "HEAD~1", "--", path).also(
            f"with a line in {path} that a later commit takes back"
        )
