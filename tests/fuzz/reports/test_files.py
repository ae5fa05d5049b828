"""`--report FORMAT=PATH`, and the `report` command."""

import json
import os
import resource
import subprocess
import sys

import pytest
from gate_fuzzing.fuzz.reports.files import FORMATS, parse_requests, write_reports
from gate_fuzzing.fuzz.reports.saved import load_result
from gate_fuzzing.suites.errors import UserError
from sample_results import night
from support import cli


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    (tmp_path / "result.json").write_bytes(night().to_json())


def write(*values):
    return write_reports(night(), parse_requests(values))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["out.sarif"], "such as sarif=out.sarif"),
        (["md=out.md"], "such as markdown=out.md"),
        (["htlm=a"], "such as html=a"),
        (["junit"], "the path is missing"),
        (["markdown="], "the path is missing"),
        (["html=out/"], "out/report.html"),
        (["html=."], "is a folder"),
        (["html=result.json/a/b"], "which is not a folder"),
        (["html=a", "json=./a"], "already gets the html report"),
        (["html=-", "json=/dev/stdout"], "already gets the html report"),
    ],
)
def test_a_request_that_would_lose_a_report_is_refused(values, message):
    with pytest.raises(UserError, match=message):
        parse_requests(values)


def test_a_report_cannot_share_stdout_with_json_or_replace_an_input(tmp_path):
    with pytest.raises(UserError, match="already carries the --json document"):
        parse_requests(["sarif=-"], as_json=True)
    with pytest.raises(UserError, match="is read by this command"):
        parse_requests(["html=result.json"], inputs=[tmp_path / "result.json"])


def test_checking_requests_imports_nothing_heavy():
    code = (
        "import sys, gate_fuzzing.fuzz.reports.files as f; f.parse_requests(['html=a']); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"rich", "jinja2", "trio", "msgspec"} & set(loaded.split())


def test_folders_are_made_links_are_kept_and_home_is_expanded(tmp_path):
    (tmp_path / "link").symlink_to("real.xml")
    assert write("HTML=a b/é/x=y.html", "junit=link", "json=~/r.json", "sarif=/dev/null") == []
    assert os.listdir("a b/é") == ["x=y.html"]
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real.xml").read_text().startswith("<?xml")
    assert os.listdir(os.environ["HOME"]) == ["r.json"]


def test_only_the_job_summary_is_appended_to(tmp_path, monkeypatch):
    for name in ("summary", "other"):
        (tmp_path / name).write_text("earlier")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    write("markdown=summary", "markdown=other")
    assert (tmp_path / "summary").read_text().startswith("earlier\n## gate-fuzzing")
    assert (tmp_path / "other").read_text().startswith("## gate-fuzzing")


def test_a_write_that_fails_keeps_the_old_file_and_spares_the_other_reports(tmp_path):
    (tmp_path / "r.html").write_text("last night")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8000, limits[1]))
    try:
        (problem,) = write("html=r.html", "junit=r.xml")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert problem.startswith("the html report could not be written to r.html: File too large")
    assert (tmp_path / "r.html").read_text() == "last night"
    assert sorted(os.listdir()) == ["r.html", "r.xml", "result.json"]


@pytest.mark.slow
def test_report_renders_a_saved_result_and_exits_as_the_run_did(tmp_path):
    run = cli("report", "result.json", *(f"--report={name}=out/{name}" for name in FORMATS), cwd=tmp_path)
    assert (run.returncode, run.stderr) == (2, "")
    assert "gate-defeated: 4 wrong changes" in run.stdout
    assert sorted(os.listdir("out")) == sorted(FORMATS)
    assert load_result(tmp_path / "out/json") == night()
    assert cli("report", "result.json", "--json", cwd=tmp_path).json == json.loads(night().to_json())


@pytest.mark.slow
def test_a_report_on_stdout_is_all_that_stdout_gets(tmp_path):
    run = cli("report", "result.json", "--report", "sarif=/dev/stdout", cwd=tmp_path)
    assert run.json["version"] == "2.1.0"


def test_a_result_saved_by_powershell_reads_the_same(tmp_path):
    (tmp_path / "wide.json").write_bytes(night().to_json().decode().replace("\n", "\r\n").encode("utf-16"))
    assert load_result(tmp_path / "wide.json") == night()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"error": "no sandbox"}', "the run that wrote it failed: no sandbox"),
        ('{"version": 99}', "format version 99. Upgrade"),
        ('{"version": 1, "gates": []}', "not the result of a gate-fuzzing run"),
        ("{}", "not the result"),
        ("[]", "not the result"),
        ("", "the file is empty"),
        (night().to_json().decode()[:900], "not valid JSON"),
        (night().to_json().decode().replace('"gate-defeated"', '"fine"'), "summary: 'fine' is not allowed"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_not_a_result_is_refused(tmp_path, text, message):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(UserError, match=message):
        load_result(tmp_path / "bad.json")
