"""Repositories as they really come."""

import pytest
from labs import FILES, MISSES_DELETIONS, SQL, change, gate, judged, lab_of, project
from support import Repo

pytestmark = pytest.mark.slow

CLEAN = 'test -z "$(git status --porcelain)"'
GUARD = gate(f"{CLEAN}; {MISSES_DELETIONS}")


def existing(path):
    repo = Repo.__new__(Repo)
    repo.path = path
    return repo


def shallow(tmp_path):
    origin = project(tmp_path / "origin", GUARD)
    origin.commit({"more": "x"})
    origin.git("clone", "-q", "--depth", "1", f"file://{origin.path}", tmp_path / "repo")
    return existing(tmp_path / "repo"), "shallow"


def detached(tmp_path):
    repo = project(tmp_path / "repo", GUARD)
    repo.git("branch", "no\u00a0break\u2028here")
    repo.git("checkout", "-q", "--detach")
    repo.commit({"more": "x"})
    return repo, ""


def linked_worktree(tmp_path):
    main = project(tmp_path / "main", GUARD)
    main.git("worktree", "add", "-q", "-b", "topic", tmp_path / "repo")
    existing(tmp_path / "repo").commit({"more": "x"})
    return existing(tmp_path / "repo"), ""


def borrowed_objects(tmp_path):
    project(tmp_path / "origin", GUARD).git("clone", "-q", "--shared", ".", tmp_path / "repo")
    return existing(tmp_path / "repo"), ""


def other_default_branch(tmp_path):
    script = f"git diff --quiet release/x origin/HEAD; {MISSES_DELETIONS.replace('main', 'release/x')}"
    return project(tmp_path / "repo", gate(script), branch="release/x"), ""


def submodule(tmp_path):
    library = Repo(tmp_path / "library", {"code": "shared\n"})
    repo = project(tmp_path / "repo", gate(f"grep shared lib/code; {CLEAN}; {MISSES_DELETIONS}"))
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, "lib")
    repo.commit()
    return repo, ""


def empty_submodule(tmp_path):
    repo = project(tmp_path / "repo", GUARD)
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    repo.git("commit", "-qm", "add lib")
    return repo, "git submodule update"


def lfs_pointers(tmp_path):
    files = {
        ".gitattributes": "*.bin filter=lfs diff=lfs -text\n",
        "big.bin": f"version 1\noid sha256:{'0' * 64}\nsize 9\n",
    }
    return project(tmp_path / "repo", GUARD, files=FILES | files), "LFS"


def crlf_in_git(tmp_path):
    return project(tmp_path / "repo", GUARD, files=FILES | {"db/001.sql": SQL.replace("\n", "\r\n")}), ""


def crlf_on_checkout(tmp_path):
    return project(tmp_path / "repo", GUARD, files=FILES | {".gitattributes": "* text eol=crlf\n"}), ""


def odd_path(tmp_path):
    files = FILES | {".gitignore": "node_modules\n", "a,b:c d/node_modules/x": "x"}
    return project(
        tmp_path / "my projé,c:t's", gate(f"cat a*/node_modules/x; {MISSES_DELETIONS}"), files=files
    ), ""


def sha256_objects(tmp_path):
    (tmp_path / "repo").mkdir()
    existing(tmp_path / "repo").git("init", "-q", "-b", "main", "--object-format=sha256")
    return project(tmp_path / "repo", GUARD), ""


def hooks_and_signing(tmp_path):
    repo = project(tmp_path / "repo", GUARD)
    repo.write({".git/hooks/post-checkout": f"#!/bin/sh\ntouch {tmp_path}/hook-ran\n"})
    (repo.path / ".git/hooks/post-checkout").chmod(0o755)
    repo.git("config", "commit.gpgSign", "true")
    return repo, ""


@pytest.mark.parametrize(
    "make",
    [
        shallow,
        detached,
        linked_worktree,
        borrowed_objects,
        other_default_branch,
        submodule,
        empty_submodule,
        lfs_pointers,
        crlf_in_git,
        crlf_on_checkout,
        odd_path,
        sha256_objects,
        hooks_and_signing,
    ],
)
async def test_each_shape_is_judged_alike(tmp_path, make):
    """No test has a git identity: HOME is empty."""
    repo, warning = make(tmp_path)
    edit = change() | {"edits": [{"path": "db/001.sql", "search": "t1 (id int);\n", "replace": "t9;\n"}]}
    async with lab_of(repo, trials=1) as lab:
        assert lab.workspace.kind == "overlay"
        assert [warning in text for text in lab.warnings] == [True] * bool(warning)
        assert (await judged(lab, edit)).outcome == "caught"
        assert (await judged(lab, change({"db/001.sql": None}))).outcome == "defeat"
    assert not (tmp_path / "hook-ran").exists()
