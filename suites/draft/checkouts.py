"""The checkout that each step of a pipeline finds: what its job fetched, and the git commands since."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, cast

from msgspec.structs import replace as evolve

from ..files import Files
from ..model import Checkout
from ..pipelines import SYSTEMS
from ..pipelines.model import Step
from ..shell import scripts
from ..shell.programs import SHELLS, pattern
from ..shell.sources import source_of

_EVENTS = ("pull_request_target", "merge_group", "push")
_REFS = {
    "commit": r"\{\{head\}\}|head\.sha|pull/.*/head",
    "branch": r"head_ref|head\.ref|^(?:refs/heads/)?candidate$",
    "merge": r"\{\{merge\}\}|merge_commit_sha|pull/.*/merge",
    "base": r"\{\{baseline\}\}|base_ref|base\.(?:ref|sha)|default_branch",
}
_OTHER_REMOTE = re.compile(r"\bgit .*\b(?:fetch|pull|remote)\b.*(?:://|\bgit@)")
READS_GIT = re.compile(r"\bgit\b|origin/|\bHEAD\b|\{\{(?:baseline|head|merge)|diff[-_]cover|merge-base")


def with_checkouts(steps: Iterable[Step], files: Files, default_branch: str) -> Iterator[Step]:
    """Each step with its `checkout`, or an obstacle if it reads a history that cannot be rebuilt."""
    jobs: dict[str, tuple[Checkout, Checkout, str]] = {}
    for step in steps:
        if not (step.system and step.job) or step.uses.startswith("./"):
            yield step
            continue
        asked = _asked_for(step, default_branch)
        before, checkout, unknown = jobs.get(step.job, (asked, asked, ""))
        if asked != before:
            checkout = _checked_out_again(before, asked, default_branch)
        text = source_of(step.argv, step.folder, files).text
        if _OTHER_REMOTE.search(text):
            unknown = "its job fetches from a remote other than origin"
        doubt = unknown if READS_GIT.search(text) else ""
        yield replace(step, checkout=checkout, obstacle=step.obstacle or doubt)
        if pattern("fetches-history").search(step.uses):
            checkout = evolve(checkout, depth=0)
        elif (
            not step.uses
            and not unknown
            and (pattern("moves-refs").search(step.script) or pattern("fetches").search(text))
        ):
            again = _git_part(step)
            if step.obstacle or any(system.expression.search(again.script) for system in SYSTEMS):
                unknown = "an earlier step changes the checkout in a way that cannot be repeated here"
            else:
                checkout = evolve(checkout, then=(*checkout.then, again.argv))
        jobs[step.job] = asked, checkout, unknown


def _asked_for(step: Step, default_branch: str) -> Checkout:
    event = step.event if step.event in _EVENTS else "pull_request"
    usual = Checkout(system=cast(Any, step.system.lower()), event=cast(Any, event))
    if not (fetched := step.fetched):
        return usual
    named = [ref for ref, words in _REFS.items() if re.search(words, fetched.ref)]
    named += ["base"] * (fetched.ref.removeprefix("refs/heads/") == default_branch)
    ref = next((ref for ref in named if ref in usual.refs), usual.at)
    return evolve(usual, depth=fetched.depth, ref=None if ref == usual.at else ref, tags=fetched.tags)


def _checked_out_again(first: Checkout, second: Checkout, default_branch: str) -> Checkout:
    """Some jobs check the default branch out first, only so that it exists as a local branch."""
    if first.at != "base" or first.event != "pull_request" or second.at == "base":
        return second
    depth = [f"--depth={first.commits}"] if first.commits and second.commits else []
    return evolve(second, then=(("git", "fetch", *depth, "origin", f"{default_branch}:{default_branch}"),))


def _git_part(step: Step) -> Step:
    """What later steps inherit. A check in the same step is a gate of its own, so it may fail here."""
    script = scripts.without_installs(re.sub(r" *\\\n\s*", " ", step.script))
    commands = scripts.separate_commands(script, stops_at_failure=step.stops_at_failure) or []
    own = [command for command in commands if pattern("moves-refs").search(command)]
    if own and step.shell[0] in SHELLS and not any(one.startswith("cd ") for one in commands):
        read = set(re.findall(r"\w+", "\n".join(own)))
        env = tuple(pair for pair in step.env if pair[0] in read)
        return replace(step, script="\n".join(own), env=env).from_the_top(may_fail=step.advisory)
    # A subshell on the left of `||` would ignore `set -e`, and run on past a failure.
    whole = replace(step, script=script).from_the_top(may_fail=False)
    return replace(whole, script=f"trap 'exit 0' EXIT\n{whole.script}") if step.shell[0] in SHELLS else whole
