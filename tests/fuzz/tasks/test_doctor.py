"""`gate-fuzzing doctor`, against real repositories and the real sandbox."""

import os
import shutil

import pytest
from gate_fuzzing.fuzz.tasks.doctor import Doctor
from support import PATH, Repo, cli

pytestmark = pytest.mark.slow

SUITE = ".adlc/gate-suite.json"
FROZEN = {"name": "frozen", "run": ["true"], "surface": ["db/**"], "claims": ["freeze-integrity"]}


def repository(path, *gates, files=None):
    return Repo(path, {"db/a.sql": "a\n", SUITE: {"gates": list(gates)}, **(files or {})})


async def examine(start, suite=None):
    doctor = Doctor()
    await doctor.examine(start, suite)
    return doctor.checks


def said(checks, status):
    return "\n".join(f"{c.name}: {c.detail} {c.cure} {c.output}" for c in checks if c.status == status)


def only_these_programs(folder, *names):
    folder.mkdir()
    for name in names:
        (folder / name).symlink_to(shutil.which(name, path=PATH))
    return str(folder)


def test_a_sound_repository_is_ready_and_is_left_untouched(tmp_path):
    repo = repository(tmp_path, FROZEN)
    # Nothing listens on this port, and the key must not be shown.
    env = {"ANTHROPIC_API_KEY": "dummy-key-123", "ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}
    run = repo.cli("doctor", "--json", env=env)
    assert (run.returncode, run.json["ok"]) == (0, True), run.stdout
    checks = {check["name"]: check for check in run.json["checks"]}
    assert list(checks) == [
        *("git", "user", "sandbox", "overlay", "repository", "suite", "tree", "gates", "providers")
    ]
    assert checks["user"]["status"] == ("warn" if os.geteuid() == 0 else "ok")
    assert "a run uses it" in checks["providers"]["detail"] and "dummy-key" not in run.stdout
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_outside_a_repository_the_machine_is_still_checked(tmp_path):
    run = cli("doctor", cwd=tmp_path)
    text = " ".join(run.stdout.split())
    assert run.returncode == 1
    assert "ok sandbox" in text and "is not a git repository" in text and "ok providers" in text
    assert text.endswith("see repository. `gate-fuzzing demo` works on this machine.")


def test_without_git_it_names_the_cure(tmp_path):
    run = cli("doctor", "--json", cwd=tmp_path, env={"PATH": only_these_programs(tmp_path / "bin")})
    assert run.returncode == 1
    assert "apt-get install -y git" in run.json["checks"][0]["detail"]
    assert run.json["checks"][-1]["name"] == "providers"


async def test_every_problem_is_found_in_one_go(tmp_path, monkeypatch):
    monkeypatch.setenv("ADLC_PROVIDER", "openai")
    repo = repository(
        tmp_path,
        FROZEN | {"surface": ["db/**", "nowhere/**"]},
        {"name": "missing", "run": ["no-such-linter"]},
        {"name": "red", "run": ["sh", "-c", "echo 3 errors; exit 1"]},
        {"name": "later", "run": ["true"], "needs": ["red"]},
        files={".adlc/gate-rules/db.md": "---\nfrozen: [db/**]\n---\n", ".adlc/gate-defeats/torn.json": "{"},
    )
    repo.write({"stray.txt": "x"})
    checks = await examine(tmp_path)
    for expected in ("dirty: stray.txt", "Install the program", "3 errors", "OPENAI_API_KEY"):
        assert expected in said(checks, "fail")
    for expected in ("nowhere/**", "the local gate is not enforced", "torn.json"):
        assert said(checks, "warn").count(expected) == 1
    assert "frozen passes" in said(checks, "ok") and "gates: later" in said(checks, "skip")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (None, "no commit yet"),
        ({"a": "a"}, "gate-fuzzing init"),
        ({SUITE: '{"gates": [],}'}, "trailing comma"),
        ({SUITE: {"baseline": "nope", "gates": [FROZEN]}}, "names no commit"),
    ],
)
async def test_an_unusable_repository_or_suite_fails(tmp_path, files, expected):
    Repo(tmp_path, files)
    checks = await examine(tmp_path)
    assert expected in said(checks, "fail") and "gates" in said(checks, "skip")


@pytest.mark.parametrize(
    ("complaint", "cure"),
    [
        (None, "apt-get install -y bubblewrap"),
        ("bwrap: setting up uid map: Permission denied", "apparmor_restrict_unprivileged_userns=0"),
        ("bwrap: No permissions to create new namespace", "seccomp=unconfined"),
    ],
)
async def test_a_sandbox_that_does_not_work_gets_its_cure(tmp_path, monkeypatch, complaint, cure):
    repo = repository(tmp_path / "repo", FROZEN)
    monkeypatch.setenv("PATH", only_these_programs(tmp_path / "bin", "git", "sh", "rm", "cp", "chmod"))
    if complaint:
        (tmp_path / "bin/bwrap").write_text(f"#!/bin/sh\necho '{complaint}' >&2\nexit 1\n")
        (tmp_path / "bin/bwrap").chmod(0o755)
    checks = await examine(repo.path)
    assert said(checks, "fail").startswith("sandbox: ") and cure in said(checks, "fail")
    assert "1 gate, 1 claim" in said(checks, "ok") and "they need a sandbox" in said(checks, "skip")
