"""What GitHub and GitLab do to check a change out: the refs served and fetched, HEAD and the variables."""

import re
from dataclasses import dataclass, field
from typing import Any

from ..model import Checkout

_ALL_BRANCHES = "+refs/heads/*:refs/remotes/origin/*"
_ALL_TAGS = "+refs/tags/*:refs/tags/*"
_LONGEST_MESSAGE = 30_000


@dataclass(frozen=True)
class Request:
    """A pull request, as the server holds it. Its number is 1."""

    target: str
    source: str
    """The names of the two branches."""
    base: str
    head: str
    fork: str
    """The commit at which the two branches parted."""
    merge: str
    message: str
    """The message of `head`."""

    @property
    def landed(self) -> str:
        """The target branch's tip once the change is pushed to it."""
        return self.head if self.fork == self.base else self.merge


@dataclass(frozen=True)
class Places:
    """Paths as a job sees them."""

    clone: str
    origin: str
    event_file: str


@dataclass(frozen=True)
class Recipe:
    served: dict[str, str]
    """The server's refs for the request, and their commits."""
    fetch: list[str]
    switch: list[str]
    """The arguments of `git fetch`, and then of `git checkout`."""
    variables: dict[str, str]
    event: dict[str, Any] = field(default_factory=dict)
    """What `Places.event_file` holds."""


def merge_commit(checkout: Checkout, target: str, source: str) -> tuple[str, str, str]:
    """The committer's name and address and the message, in which `$head` and `$base` stand for ids."""
    if checkout.system == "gitlab":
        return "GitLab", "noreply@gitlab.com", f"Merge branch '{source}' into '{target}'"
    return "GitHub", "noreply@github.com", "Merge $head into $base"


def recipe_for(checkout: Checkout, request: Request, places: Places) -> Recipe:
    return (_gitlab if checkout.system == "gitlab" else _github)(checkout, request, places)


def _pushed(checkout: Checkout, request: Request) -> tuple[str, str]:
    """The branch that a push moves, and its new tip."""
    return (request.target, request.landed) if checkout.at == "base" else (request.source, request.head)


def _depth(checkout: Checkout) -> list[str]:
    return [f"--depth={checkout.commits}"] if checkout.commits else []


def _github(checkout: Checkout, request: Request, places: Places) -> Recipe:
    served = {f"refs/heads/{request.source}": request.head}
    served |= {"refs/pull/1/head": request.head, "refs/pull/1/merge": request.merge}
    ref, commit, event = _github_event(checkout, request)
    served[ref] = commit
    branches = {
        "base": f"refs/heads/{request.target}",
        "branch": ref if checkout.event == "merge_group" else f"refs/heads/{request.source}",
    }
    if checkout.at == "commit":
        refspec, switch = request.head, ["--detach", request.head]
    elif checkout.at == "merge":
        refspec = f"+{request.merge}:refs/remotes/pull/1/merge"
        switch = ["--detach", "refs/remotes/pull/1/merge"]
    else:
        name = branches[checkout.at].removeprefix("refs/heads/")
        refspec = f"+refs/heads/{name}:refs/remotes/origin/{name}"
        switch = ["-B", name, f"refs/remotes/origin/{name}"]
    more = [_ALL_BRANCHES, _ALL_TAGS] if not checkout.commits else [_ALL_TAGS] if checkout.tags else []
    is_request = checkout.event.startswith("pull_request")
    variables = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_EVENT_NAME": checkout.event,
        "GITHUB_EVENT_PATH": places.event_file,
        "GITHUB_SHA": commit,
        "GITHUB_REF": ref,
        "GITHUB_REF_NAME": ref.split("/", 2)[2],
        "GITHUB_REF_TYPE": "branch",
        "GITHUB_BASE_REF": request.target if is_request else "",
        "GITHUB_HEAD_REF": request.source if is_request else "",
        "GITHUB_WORKSPACE": places.clone,
        "RUNNER_OS": "Linux",
        "RUNNER_TEMP": "/tmp",
        **dict.fromkeys(("GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"), "/dev/null"),
    }
    event["repository"] = {"default_branch": request.target}
    fetch = ["--no-tags", *_depth(checkout), "origin", *more, refspec]
    return Recipe(served, fetch, switch, variables, event)


def _github_event(checkout: Checkout, request: Request) -> tuple[str, str, dict[str, Any]]:
    """The event's ref, commit and payload. The `ref` input of the checkout action changes none of them."""
    target = f"refs/heads/{request.target}"
    if checkout.event == "push":
        branch, commit = _pushed(checkout, request)
        ref, before = f"refs/heads/{branch}", request.base if checkout.at == "base" else request.fork
        last = {"id": commit, "message": request.message}
        return ref, commit, {"ref": ref, "before": before, "after": commit, "head_commit": last}
    if checkout.event == "merge_group":
        ref = f"refs/heads/gh-readonly-queue/{request.target}/pr-1-{request.base}"
        group = {"base_ref": target, "base_sha": request.base, "head_ref": ref, "head_sha": request.merge}
        return ref, request.merge, {"action": "checks_requested", "merge_group": group}
    pull = {
        "number": 1,
        "title": request.message.partition("\n")[0],
        "body": None,
        "draft": False,
        "labels": [],
        "base": {"ref": request.target, "sha": request.base},
        "head": {"ref": request.source, "sha": request.head},
    }
    payload = {"action": "opened", "number": 1, "pull_request": pull}
    if checkout.event == "pull_request_target":
        return target, request.base, payload
    return "refs/pull/1/merge", request.merge, payload


def _gitlab(checkout: Checkout, request: Request, places: Places) -> Recipe:
    is_push, is_merged = checkout.event == "push", checkout.at == "merge"
    branch, commit = _pushed(checkout, request)
    commit = request.merge if is_merged else commit
    served = {f"refs/heads/{request.source}": request.head, "refs/pipelines/1": commit}
    served |= {"refs/merge-requests/1/head": request.head, "refs/merge-requests/1/merge": request.merge}
    refspecs = ["+refs/pipelines/1:refs/pipelines/1"]
    if not checkout.commits:
        refspecs += [_ALL_BRANCHES, _ALL_TAGS]
    elif is_push:
        refspecs.append(f"+refs/heads/{branch}:refs/remotes/origin/{branch}")
    message = request.message[:_LONGEST_MESSAGE]
    if commit == request.merge:
        message = merge_commit(checkout, request.target, request.source)[2]
    variables = {
        "GITLAB_CI": "true",
        "CI_PIPELINE_SOURCE": "push" if is_push else "merge_request_event",
        "CI_PROJECT_DIR": places.clone,
        "CI_REPOSITORY_URL": places.origin,
        "CI_DEFAULT_BRANCH": request.target,
        "CI_COMMIT_SHA": commit,
        "CI_COMMIT_SHORT_SHA": commit[:8],
        "CI_COMMIT_BEFORE_SHA": "0" * len(commit),
        "CI_COMMIT_REF_NAME": branch,
        "CI_COMMIT_REF_SLUG": re.sub(r"[^a-z0-9]", "-", branch.lower())[:63].strip("-"),
        "CI_COMMIT_MESSAGE": message,
        "CI_COMMIT_TITLE": message.partition("\n")[0],
    }
    if is_push:
        served[f"refs/heads/{branch}"] = commit
        before = request.base if checkout.at == "base" else request.fork
        variables |= {"CI_COMMIT_BRANCH": branch, "CI_COMMIT_BEFORE_SHA": before}
    else:
        about = {
            "ID": "1",
            "IID": "1",
            "TITLE": request.message[:_LONGEST_MESSAGE].partition("\n")[0],
            "EVENT_TYPE": "merged_result" if is_merged else "detached",
            "REF_PATH": "refs/merge-requests/1/head",
            "DIFF_BASE_SHA": request.fork,
            "SOURCE_BRANCH_NAME": request.source,
            "SOURCE_BRANCH_SHA": request.head if is_merged else "",
            "TARGET_BRANCH_NAME": request.target,
            "TARGET_BRANCH_SHA": request.base if is_merged else "",
        }
        variables |= {f"CI_MERGE_REQUEST_{name}": value for name, value in about.items()}
    return Recipe(served, [*_depth(checkout), "origin", *refspecs], ["--detach", commit], variables)
