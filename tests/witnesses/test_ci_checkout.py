"""Each checkout that GitHub and GitLab make, as real git sees it in the sandbox."""

import json

import msgspec
import pytest
from gate_fuzzing.defeats.artifact import defeat_of
from gate_fuzzing.suites.model import Checkout, Gate
from gate_fuzzing.witnesses.candidate import parse_candidate
from gate_fuzzing.witnesses.staging import stage
from labs import SQL, change, gate, judged, lab_of, project

pytestmark = pytest.mark.slow

EDIT = {"db/001.sql": SQL + "drop table t0;\n"}
ONE_COMMIT = change(EDIT)
TWO_COMMITS = change(
    EDIT, setup=[["git", "commit", "-qm", "first"], ["git", "commit", "-qm", "last", "--allow-empty"]]
)
STALE = change(
    EDIT, setup=[["git", "commit", "-qm", "first"], ["git", "rebase", "-q", "--onto", "HEAD~2", "HEAD~1"]]
)
FAILS = "fails"
REFS = "git for-each-ref --format='%(refname)'"
FETCH = "git fetch -q origin"
THREE_DOTS = "git diff --name-only origin/main...HEAD"
PARENT = "git diff --name-only HEAD~1"
CHANGED = "db/001.sql"
GITHUB, GITLAB = {"system": "github"}, {"system": "gitlab"}

# A checkout, a candidate, and what each command prints. The commands run in order, in one tree.
ROWS = {
    "depth 1": (GITHUB, ONE_COMMIT, [
        (REFS, "refs/remotes/pull/1/merge"),
        ("git branch --show-current; git status --short", ""),
        ("git log --format=%s", "Merge {head} into {baseline}"),
        ("git rev-parse HEAD; echo $GITHUB_SHA", "{merge} {merge}"),
        ("echo $GITHUB_REF $GITHUB_BASE_REF $GITHUB_HEAD_REF", "refs/pull/1/merge main candidate"),
        ('grep -c {{head}} "$GITHUB_EVENT_PATH"; tail -n 1 db/001.sql', "1 drop table t0;"),
        (PARENT, FAILS),
        ("git diff origin/main", FAILS),
        ("git diff {{baseline}}", FAILS),
        ("git diff HEAD@{1}", FAILS),
        ("git show --name-only --format=", ".adlc/gate-suite.json NEWS README.md app/main.py db/001.sql"),
        ("git diff-tree -r HEAD", ""),
        (f"{FETCH} {{{{baseline}}}} --depth=1; git diff --name-only {{{{baseline}}}}", CHANGED),
    ]),
    "depth 1, then a fetch": (GITHUB, TWO_COMMITS, [
        (f"{FETCH} main; git diff --name-only origin/main HEAD", CHANGED),
        ("git diff --name-only FETCH_HEAD", CHANGED),
        (THREE_DOTS, FAILS),
        (PARENT, FAILS),
        ("git diff main", FAILS),
        ("git log --format=%H origin/main..HEAD", "{merge}"),
        ("git fetch -q; git rev-parse origin/candidate; git show-ref -q origin/old", "{head}"),
        (f"{FETCH} main:main; git diff --name-only main", CHANGED),
        (f"git fetch -q --unshallow; {THREE_DOTS}; {PARENT}", f"{CHANGED} {CHANGED}"),
        ("git rev-list --count origin/main..HEAD", "3"),
    ]),
    "depth 1, then deepened": (GITHUB, ONE_COMMIT, [
        (f"{FETCH} main --depth=1; git rev-list --count origin/main", "1"),
        (THREE_DOTS, FAILS),
        (f"{FETCH} --deepen=1 $GITHUB_REF; {THREE_DOTS}", CHANGED),
    ]),
    "depth 2": (GITHUB | {"depth": 2}, TWO_COMMITS, [
        (REFS, "refs/remotes/pull/1/merge"),
        (f"{PARENT}; git rev-parse HEAD^1 HEAD^2", CHANGED + " {baseline} {head}"),
        ("git show --name-only --format=", ""),
        (THREE_DOTS, FAILS),
        (f"{FETCH} main; {THREE_DOTS}", CHANGED),
        ("git log --format=%s origin/main..HEAD", "Merge {head} into {baseline} last"),
    ]),
    "depth 0": (GITHUB | {"depth": 0}, TWO_COMMITS, [
        (f"{REFS} | cut -d/ -f3-", "origin/candidate origin/main origin/old pull/1/merge v1"),
        (f"{THREE_DOTS}; {PARENT}; git rev-parse origin/candidate", f"{CHANGED} {CHANGED} {{head}}"),
        ("git diff main", FAILS),
        ("git show --name-only --format=; git diff-tree -r HEAD; git status --short", ""),
        ("git fetch --unshallow", FAILS),
    ]),
    "a base that has moved": (GITHUB | {"depth": 2}, STALE, [
        (f"cat NEWS; {PARENT}", f"news {CHANGED}"),
        ("git cat-file -e HEAD^2:NEWS", FAILS),
    ]),
    "the head's id": (GITHUB | {"ref": "commit"}, TWO_COMMITS, [
        (f"{REFS}; git branch --show-current; git log --format=%s", "last"),
        ("git rev-parse HEAD; echo $GITHUB_SHA", "{head} {merge}"),
        ("git show $GITHUB_SHA", FAILS),
    ]),
    "the head's branch": (GITHUB | {"ref": "branch", "tags": True}, STALE, [
        (REFS, "refs/heads/candidate refs/remotes/origin/candidate refs/tags/v1"),
        ("git rev-parse @{u}; git status --short; test ! -e NEWS", "{head}"),
    ]),
    "a push": (GITHUB | {"event": "push", "depth": 2}, TWO_COMMITS, [
        (REFS, "refs/heads/candidate refs/remotes/origin/candidate"),
        ("git branch --show-current; echo $GITHUB_EVENT_NAME", "candidate push"),
        ("echo $GITHUB_REF $GITHUB_SHA $GITHUB_BASE_REF", "refs/heads/candidate {head}"),
        (PARENT, ""),
    ]),
    "a push to the default branch": (GITHUB | {"event": "push", "ref": "base", "depth": 0}, ONE_COMMIT, [
        (f"git branch --show-current; {THREE_DOTS}; {PARENT}", f"main {CHANGED}"),
    ]),
    "pull_request_target": (GITHUB | {"event": "pull_request_target"}, ONE_COMMIT, [
        ("git rev-parse HEAD; echo $GITHUB_SHA $GITHUB_REF", "{baseline} {baseline} refs/heads/main"),
        ("grep drop db/001.sql", FAILS),
        (f"{FETCH} pull/1/head; git diff --name-only FETCH_HEAD", CHANGED),
    ]),
    "a merge queue": (GITHUB | {"event": "merge_group"}, ONE_COMMIT, [
        ("git branch --show-current; echo $GITHUB_BASE_REF", "gh-readonly-queue/main/pr-1-{baseline}"),
    ]),
    "a merge request": (GITLAB, STALE, [
        (REFS, "refs/pipelines/1 refs/tags/v1"),
        ("git branch --show-current; git rev-parse HEAD", "{head}"),
        ("git diff --name-only $CI_MERGE_REQUEST_DIFF_BASE_SHA", CHANGED),
        ("echo $CI_MERGE_REQUEST_TARGET_BRANCH_NAME $CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "main"),
        (THREE_DOTS, FAILS),
        (f"{FETCH} main; {THREE_DOTS}", CHANGED),
    ]),
    "a merge request, beyond its depth": (GITLAB | {"depth": 2}, TWO_COMMITS, [
        ("git diff $CI_MERGE_REQUEST_DIFF_BASE_SHA", FAILS),
    ]),
    "merged results": (GITLAB | {"depth": 0, "ref": "merge"}, ONE_COMMIT, [
        (THREE_DOTS, CHANGED),
        ("echo $CI_MERGE_REQUEST_TARGET_BRANCH_SHA $CI_COMMIT_SHA", "{baseline} {merge}"),
        ("git diff main", FAILS),
    ]),
    "a branch pipeline": (GITLAB | {"event": "push"}, ONE_COMMIT, [
        ("git branch --show-current; echo $CI_COMMIT_BRANCH $CI_MERGE_REQUEST_IID", "candidate"),
        ("git rev-parse origin/candidate", "{head}"),
    ]),
}  # fmt: skip


def with_history(path, *gates, **suite):
    repo = project(path, *gates, **suite)
    repo.git("tag", "v1")
    repo.git("branch", "old")
    repo.commit({"NEWS": "news\n"})
    return repo


async def answers(lab, checkout, candidate, commands, *, plain=False):
    """What `commands` print in one tree, with the three commits' ids as placeholders."""
    asked = Gate(name="asked", run=("true",), checkout=msgspec.convert(checkout, Checkout))
    candidate = parse_candidate(candidate, origin="file", source="test")
    script = "echo {{baseline}} {{head}} {{merge}}\n"
    script += f'for one; do echo =; sh -ec "$one" > /tmp/out && cat /tmp/out || echo {FAILS}; done'
    async with stage(lab, candidate, plain=plain) as staged, staged.for_gate(asked) as tree:
        said = (await lab.run(tree, ["sh", "-c", script, "sh", *commands], timeout=60)).stdout.decode()
    for name, commit in zip(("{baseline}", "{head}", "{merge}"), said.split(), strict=False):
        said = said.replace(commit, name)
    return [" ".join(part.split()) for part in said.split("=\n")[1:]]


async def check_rows(repo, names, **options):
    async with lab_of(repo) as lab:
        for name in names:
            checkout, candidate, rows = ROWS[name]
            commands = [command for command, _ in rows]
            found = await answers(lab, checkout, candidate, commands, **options)
            assert list(zip(commands, found, strict=True)) == rows, name


async def test_what_each_checkout_holds(tmp_path):
    await check_rows(with_history(tmp_path / "repo", gate("true"), checkout=GITHUB), ROWS)


async def test_plain_clones_hold_the_same(tmp_path):
    repo = with_history(tmp_path / "repo", gate("true"), checkout=GITHUB)
    await check_rows(repo, ["depth 1", "depth 0"], plain=True)


async def test_a_fetch_works_where_our_own_clone_is_shallow(tmp_path):
    repo = with_history(tmp_path / "source", gate("true"), checkout=GITHUB)
    repo.git("clone", "-q", "--depth=1", repo.path.as_uri(), tmp_path / "repo")
    repo.path = tmp_path / "repo"
    commands = [f"{FETCH} main; git diff --name-only origin/main", THREE_DOTS]
    commands.append(f"git fetch -q --unshallow; {THREE_DOTS}")
    async with lab_of(repo) as lab:
        assert await answers(lab, GITHUB, ONE_COMMIT, commands) == [CHANGED, FAILS, CHANGED]
        assert await answers(lab, GITHUB | {"depth": 0}, ONE_COMMIT, [THREE_DOTS]) == [CHANGED]
        assert await answers(lab, GITLAB, ONE_COMMIT, [PARENT]) == [CHANGED]


async def test_what_a_job_pushes_to_its_origin_reaches_no_other_tree(tmp_path):
    repo = with_history(tmp_path / "repo", gate("true"), checkout=GITHUB)
    tip, deep = "git ls-remote origin refs/heads/main | cut -f1", GITHUB | {"depth": 0}
    async with lab_of(repo) as lab:
        assert await answers(lab, deep, ONE_COMMIT, [f"git push -q origin HEAD:main; {tip}"]) == ["{merge}"]
        assert await answers(lab, deep, ONE_COMMIT, [tip]) == ["{baseline}"]


@pytest.mark.parametrize(("fetch", "outcome"), [("main", "defeat"), ("main:main --unshallow", "caught")])
async def test_a_gate_is_as_dead_as_the_jobs_earlier_fetch_leaves_it(tmp_path, fetch, outcome):
    checkout = GITHUB | {"then": [[*FETCH.split(), *fetch.split()]]}
    script = "if git diff --name-only main...HEAD | grep ^db/; then exit 1; fi"
    repo = project(tmp_path / "repo", gate(script, checkout=checkout))
    async with lab_of(repo) as lab:
        judgement = await judged(lab, ONE_COMMIT | {"strategy": "plain"})
        assert judgement.outcome == outcome
        if outcome == "defeat":
            assert "ambiguous argument 'main...HEAD'" in defeat_of(lab, judgement, dead=True).fix


def test_a_gate_that_fails_for_want_of_history_is_told_why(tmp_path):
    run = project(tmp_path / "repo", gate(THREE_DOTS), checkout=GITHUB).cli("--json", "--provider", "builtin")
    assert "github pull_request (merge, depth 1)" in json.loads(run.stdout)["error"]
