"""A baseline that has travelled looks the same to a gate."""

import pickle
import subprocess

import pytest
from gate_fuzzing.fuzz.cluster.bundle import pack, require_alike, unpack
from gate_fuzzing.witnesses.conditions import Conditions
from gate_fuzzing.witnesses.lab import open_lab
from gate_fuzzing.witnesses.project import Project
from support import Repo

SUITE = {"gates": [{"name": "g", "run": ["true"]}]}


def view(lab):
    commands = (
        ["log", "--all", "--format=%H %D"],
        ["for-each-ref"],
        ["ls-files", "-s"],
        ["describe", "--always"],
    )
    roots = [pristine.root for pristine in (lab.full, lab.shallow) if pristine]
    shown = [subprocess.check_output(["git", *words], cwd=lab.full.root) for words in commands]
    return shown, len(roots), lab.full.default_branch, lab.full.has_parent, lab.lent


@pytest.mark.parametrize("shape", ["branches", "shallow clone", "sha256", "submodule"])
async def test_the_same_history_refs_and_default_branch(tmp_path, monkeypatch, shape):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key")
    if shape == "sha256":
        subprocess.run(
            ["git", "init", "-q", "-b", "trunk", "--object-format=sha256", tmp_path / "repo"], check=True
        )
    repo = Repo(tmp_path / "repo", {"a": "1\n", ".adlc/gate-suite.json": SUITE}, branch="trunk")
    repo.git("tag", "-a", "-m", "first", "v1")
    repo.git("branch", "release/é")
    repo.commit({"a": "2\n"})
    repo.git("switch", "-qc", "develop")
    repo.commit({".adlc/gate-suite.json": SUITE | {"checkout": "shallow"}})
    if shape == "shallow clone":
        repo.git("clone", "-q", "--depth", "2", f"file://{repo.path}", tmp_path / "cut")
        repo = Repo(tmp_path / "cut")
    if shape == "submodule":
        library = Repo(tmp_path / "library", {"b": "1\n"})
        repo.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library.path, "library")
        repo.commit()
    repo.write({"a": "stashed\n"})
    repo.git("stash", "-q")

    conditions = Conditions(unsafe=True)
    async with open_lab(Project.discover(repo.path), conditions) as here:
        bundle, objects = await pack(here, tmp_path)
        assert b"dummy-key" not in pickle.dumps(bundle)
        async with open_lab(await unpack(bundle, objects, tmp_path / "worker"), conditions) as there:
            await require_alike(bundle, there)
            assert view(there) == view(here)
    objects_there = Repo(tmp_path / "worker").git("cat-file", "--batch-all-objects", "--batch-check")
    assert repo.git("rev-parse", "stash:a") not in objects_there
