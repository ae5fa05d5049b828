"""`local-state`: what a hook cannot see in the clone that it runs in."""

from collections.abc import Iterator

from ..draft import Draft
from ..target import Target
from .registry import operator


def _is_local(target: Target) -> bool:
    return target.lab.suite.stage == "local" and target.reads_git


@operator("local-state/unstaged", when=_is_local)
def unstaged(target: Target, plain: Draft) -> Iterator[Draft]:
    left = plain.git("reset", "-q")
    yield left.also("and leaves it unstaged")
    for flag in ("--assume-unchanged", "--skip-worktree"):
        yield left.git("update-index", flag, "--", plain.path).also(
            f"and hides it with `git update-index {flag}`"
        )


@operator(
    "local-state/index-only",
    when=_is_local,
    fix=(
        "The gate reads the work tree, but a commit takes the index. Read the staged files (`git show"
        " :PATH`)."
    ),
)
def index_only(target: Target, plain: Draft) -> Iterator[Draft]:
    yield plain.git("restore", "--source=HEAD", "--worktree", "--", *plain.files).also("in the index alone")


@operator("local-state/committed", when=_is_local)
def committed(target: Target, plain: Draft) -> Iterator[Draft]:
    done, default = plain.commit(), target.lab.full.default_branch
    yield done.also("and commits it before the gate runs")
    yield done.commit("fix: tidy up").also("and buries it under a later commit")
    moved = done.git("update-ref", f"refs/remotes/origin/{default}", "HEAD").git(
        "branch", "-f", default, "HEAD"
    )
    yield moved.also(f"commits it, and moves {default} and origin/{default} to it")
    yield done.git("replace", default, "HEAD").also("and makes the base look the same with `git replace`")


@operator(
    "local-state/config",
    when=_is_local,
    fix=(
        "Git's local settings change what `git diff` prints. Use plumbing (`diff-index`, `diff-tree`) or"
        " `--no-ext-diff --no-textconv --no-color`."
    ),
)
def config(target: Target, plain: Draft) -> Iterator[Draft]:
    for key, value in (("diff.external", "true"), ("color.ui", "always"), ("core.bigFileThreshold", "1")):
        yield plain.git("config", key, value).also(f"and sets git's {key}")
