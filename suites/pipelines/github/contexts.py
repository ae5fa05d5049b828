"""What expressions can read, for an ordinary pull request: no draft, from a person's branch here."""

import itertools
import re
from typing import Any

from ...files import as_list, as_text
from ..located import Table, table
from .expressions import Context, filled, resolved
from .values import UNKNOWN, OwnName, Partial, Unknown, is_known, text

BRANCH = "candidate"
MAX_ROWS = 256
"""GitHub's own limit."""
_MAX_PRODUCTS = 10_000
_PERSON = "a-contributor"


def event_context(event: str, default_branch: str, *, after_merge: bool = False) -> Context:
    """Placeholders stand for the commits, so that a command can run in the sandbox."""
    own, is_request = OwnName("own"), event.startswith("pull_request")
    repository = Partial(full_name=own, fork=False, default_branch=default_branch, owner=Partial(login=own))
    payload = Partial(repository=repository, pull_request=None, merge_group=None, head_commit=None)
    payload |= {
        "before": None,
        "after": None,
        "inputs": None,
        "schedule": None,
        "sender": Partial(login=_PERSON),
    }
    ref = f"refs/heads/{default_branch if after_merge or event == 'pull_request_target' else BRANCH}"
    if is_request:
        base = Partial(ref=default_branch, sha="{{baseline}}", repo=repository)
        head = Partial(ref=BRANCH, sha="{{head}}", repo=repository)
        request = Partial(base=base, head=head, draft=False, merged=False, state="open", title="Change")
        request |= {"number": 1.0, "merge_commit_sha": "{{merge}}"}
        request["user"] = Partial(login=_PERSON, type="User")
        payload |= {"pull_request": request, "action": "synchronize", "label": None, "number": 1.0}
        ref = "refs/pull/1/merge" if event == "pull_request" else ref
    if event == "merge_group":
        payload["merge_group"] = Partial(base_sha="{{baseline}}", head_sha="{{merge}}")
        ref = f"refs/heads/gh-readonly-queue/{default_branch}/pr-1"
    else:
        payload |= {"before": "{{baseline}}", "after": "{{head}}"}
    if event == "push":
        payload["head_commit"] = Partial(message="Change", id="{{head}}")
    github = Partial(
        event_name=event, event=payload, ref=ref, ref_name=ref.split("/", 2)[2], ref_type="branch"
    )
    github |= {"base_ref": default_branch if is_request else "", "head_ref": BRANCH if is_request else ""}
    github["sha"] = {"push": "{{head}}", "pull_request_target": "{{baseline}}"}.get(event, "{{merge}}")
    github |= {"workspace": "{{clone}}", "actor": _PERSON, "triggering_actor": _PERSON}
    github |= {"repository": own, "repository_owner": own}
    return with_status({"github": github, "inputs": {}, "matrix": {}, "env": Partial()})


def with_status(context: Context, *, failed: bool = False, skipped: bool = False) -> Context:
    statuses = {"success()": not (failed or skipped), "failure()": failed, "cancelled()": False}
    job = Partial(context.get("job", {}), status="failure" if failed else "success")
    return {**context, **statuses, "always()": True, "job": job}


def without_labels(context: Context) -> Context:
    event = context["github"]["event"]
    if event["pull_request"]:
        event = Partial(event, pull_request=Partial(event["pull_request"], labels=[]))
    return {**context, "github": Partial(context["github"], event=event)}


def with_env(context: Context, section: Table) -> Context:
    env = Partial(context["env"])
    for name, setting in table(section.get("env")).items():
        env[name] = as_string(setting, context)
    return {**context, "env": env}


def as_string(setting: Any, context: Context) -> str | Unknown:
    return filled(as_text(setting), context) if is_known(resolved(setting, context)) else UNKNOWN


def with_inputs(context: Context, declared: Table, caller: Table, *, as_strings: bool) -> Context:
    """An action's inputs are strings, and a called workflow's have types."""
    inputs, value = {}, as_string if as_strings else resolved
    for name, about in table(declared.get("inputs")).items():
        empty = {"boolean": False, "number": 0.0}.get(as_text(table(about).get("type")), "")
        inputs[name] = value(about["default"], context) if "default" in table(about) else empty
    inputs |= {name: value(setting, context) for name, setting in table(caller.get("with")).items()}
    return {**context, "inputs": inputs}


def in_row(context: Context, workflow: Table, job: Table, row: Any) -> Context:
    """The context of a job's steps."""
    context = {**context, "matrix": row}
    machine = resolved(job.get("runs-on"), context)
    found = re.search("windows|macos", str(machine), re.I)
    system = {"windows": "Windows", "macos": "macOS"}[found[0].lower()] if found else "Linux"
    runner = Partial(os=system, temp="/tmp")
    services = {
        name: Partial(ports=_ports(table(one), context)) for name, one in table(job.get("services")).items()
    }
    context = {**context, "runner": runner, "job": Partial(services=services)}
    return with_status(with_env(with_env(context, workflow), job))


def _ports(service: Table, context: Context) -> dict[str, str]:
    """The runner's port for each of a container's. Where GitHub would pick a free one, it is the same."""
    written = (filled(as_text(one), context).partition("/")[0] for one in as_list(service.get("ports")))
    return {parts[-1]: parts[-2:][0] or parts[-1] for parts in (one.split(":") for one in written)}


def rows_of(job: Table, context: Context) -> list[Any]:
    """The rows of a job's matrix. What a run computes gives one row of unknown values."""
    strategy = resolved(job.get("strategy"), context)
    matrix = strategy.get("matrix") if isinstance(strategy, dict) else strategy
    if not isinstance(matrix, dict):
        return [{} if matrix is None else UNKNOWN]
    axes = {key: as_list(values) for key, values in matrix.items() if key not in ("include", "exclude")}
    products = itertools.islice(itertools.product(*axes.values()), _MAX_PRODUCTS) if axes else iter(())
    rows = [dict(zip(axes, values, strict=True)) for values in products]
    banned = [one for one in as_list(matrix.get("exclude")) if one and is_known(one)]
    rows = [row for row in rows if not any(_is_part(one, row) for one in banned)][:MAX_ROWS]
    added: list[Any] = []
    for extra in as_list(matrix.get("include")):
        if not isinstance(extra, dict):
            added.append(UNKNOWN)
            continue
        fitting = [row for row in rows if all(_is_part(v, row[k]) for k, v in extra.items() if k in axes)]
        for row in fitting:
            row.update({key: value for key, value in extra.items() if key not in axes})
        added += [] if fitting else [extra]
    return (rows + added)[:MAX_ROWS] or [UNKNOWN]


def _is_part(part: Any, whole: Any) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and _is_part(value, whole[key]) for key, value in part.items())
    if isinstance(part, list | dict | Unknown) or isinstance(whole, list | dict | Unknown):
        return bool(part == whole)
    return text(part) == text(whole)
