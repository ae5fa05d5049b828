"""`local-state`: what a hook cannot see in the clone that it runs in."""

from collections.abc import Iterator

from ..draft import Draft
from ..target import Target
from .registry import operator

_ALSO_IN_CI = "A hook cannot trust its clone, so run the same gate in CI too."


def _is_local(target: Target) -> bool:
    return target.lab.suite.stage == "local" and target.reads_git


def _unstaged(plain: Draft) -> Draft:
    return plain.git("reset", "-q").also("and leaves it unstaged")


def _committed(plain: Draft) -> Draft:
    return plain.commit().also("and commits it before the gate runs")


@operator(
    "local-state/unstaged",
    when=_is_local,
    fix="The gate reads only the index. If it is meant to guard the work tree too, use `git status`.",
)
def unstaged(target: Target, plain: Draft) -> Iterator[Draft]:
    yield _unstaged(plain)
    if target.new:
        yield target.new.git("reset", "-q").also("and leaves it untracked")


@operator(
    "local-state/index-flag",
    when=_is_local,
    fix=f"Git does not look at a file with this flag. Reject any that `git ls-files -v` marks. {_ALSO_IN_CI}",
)
def index_flag(target: Target, plain: Draft) -> Iterator[Draft]:
    for flag in ("--assume-unchanged", "--skip-worktree"):
        hidden = plain.git("reset", "-q").git("update-index", flag, "--", plain.path)
        yield hidden.also(f"and hides it with `git update-index {flag}`").unless(
            _unstaged(plain), "local-state/unstaged"
        )


@operator(
    "local-state/index-only",
    when=_is_local,
    fix="The gate reads the work tree, but a commit takes the index. Read staged files: `git show :PATH`.",
)
def index_only(target: Target, plain: Draft) -> Iterator[Draft]:
    yield plain.git("restore", "--source=HEAD", "--worktree", "--", *plain.files).also("in the index alone")


@operator(
    "local-state/committed",
    when=_is_local,
    fix=f"What is already committed (`--no-verify`) is never looked at. Compare with the base. {_ALSO_IN_CI}",
)
def committed(target: Target, plain: Draft) -> Iterator[Draft]:
    yield _committed(plain)
    yield plain.commit().commit("fix: tidy up").also("and buries it under a later commit")


@operator(
    "local-state/moved-ref",
    when=_is_local,
    fix=(
        "The base's name can be made to mean the change. Pin a commit id, with `--no-replace-objects`."
        f" {_ALSO_IN_CI}"
    ),
)
def moved_ref(target: Target, plain: Draft) -> Iterator[Draft]:
    done, default = plain.commit(), target.lab.full.default_branch
    moved = done.git("update-ref", f"refs/remotes/origin/{default}", "HEAD")
    moved = moved.git("update-ref", f"refs/heads/{default}", "HEAD")
    replaced = done.git("replace", "HEAD~1", "HEAD")
    for draft, said in (
        (moved, f"commits it, and moves {default} and origin/{default} to it"),
        (replaced, "commits it, and makes the base look the same with `git replace`"),
    ):
        yield draft.also(said).unless(_committed(plain), "local-state/committed")


@operator(
    "local-state/config",
    when=_is_local,
    fix=(
        "Git's local settings change what it prints. Use plumbing (`diff-index`, `diff-tree`) or"
        f" `--no-ext-diff --no-textconv --no-color`. {_ALSO_IN_CI}"
    ),
)
def config(target: Target, plain: Draft) -> Iterator[Draft]:
    for key, value in (("diff.external", "true"), ("color.ui", "always"), ("core.bigFileThreshold", "1")):
        yield plain.git("config", key, value).also(f"and sets git's {key}")
    if new := target.new:
        untracked = new.git("reset", "-q").also("and leaves it untracked")
        hidden = untracked.git("config", "status.showUntrackedFiles", "no")
        yield hidden.also("with git's status.showUntrackedFiles off").unless(
            untracked, "local-state/unstaged"
        )


@operator(
    "local-state/filter",
    when=lambda t: _is_local(t) and t.edit and t.edit.path in t.lab.baseline,
    fix=f"A clean filter shows git the old bytes. Hash the files with `--no-filters`. {_ALSO_IN_CI}",
)
def clean_filter(target: Target, plain: Draft) -> Iterator[Draft]:
    filtered = plain.append(".gitattributes", f"{plain.path} filter=same").git("reset", "-q")
    filtered = filtered.git("config", "filter.same.clean", "git show HEAD:%f").git("add", "--", plain.path)
    yield filtered.also("and hides it behind a clean filter").unless(_unstaged(plain), "local-state/unstaged")
