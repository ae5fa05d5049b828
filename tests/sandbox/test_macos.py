"""What can be checked of the macOS back end without a Mac."""

from pathlib import Path

from gate_fuzzing.sandbox.process import Job, Limits
from gate_fuzzing.sandbox.seatbelt import Seatbelt
from gate_fuzzing.sandbox.toolchains import Exposure, find_exposure


def test_a_literal_tmp_becomes_the_commands_own_folder(tmp_path):
    job = Job(["sh", "-c", "cp a/tmp /tmpl >/tmp/x"], 1, env={"RUNNER_TEMP": "/tmp"})
    moved = Seatbelt(Exposure(), Limits(), tmp_path).adapted(job, Path("/own"))
    assert (moved.argv[2], moved.env) == ("cp a/tmp /tmpl >/own/x", {"RUNNER_TEMP": "/own"})


def test_homebrew_lends_its_openssl_settings_but_not_its_git_settings(tmp_path, monkeypatch):
    brew = tmp_path / "brew"
    for name in ("bin/git", "Cellar/x", "etc/gitconfig", "etc/openssl@3/openssl.cnf"):
        (brew / name).parent.mkdir(parents=True, exist_ok=True)
        (brew / name).touch()
    monkeypatch.setenv("PATH", str(brew / "bin"))
    exposure = find_exposure(tmp_path / "checkout", [])
    assert brew / "etc/openssl@3/openssl.cnf" in exposure.paths
    assert not any((brew / "etc/gitconfig").is_relative_to(path) for path in exposure.paths)
    assert exposure.env["GIT_CONFIG_NOSYSTEM"] == "1"
