"""Vitest, Jest, Mocha and `node --test`."""

import json
from pathlib import Path

from ..runner import Report, Runner, Status, Test, read_events


def _read_jest(text: str) -> Report:
    report = Report()
    for file in json.loads(text)["testResults"]:
        for test in file["assertionResults"]:
            status: Status = test["status"] if test["status"] in ("passed", "failed") else "skipped"
            report.add(Test(file["name"], test["fullName"]), status, file["name"])
        if file["status"] == "failed" and all(t["status"] != "failed" for t in file["assertionResults"]):
            report.groups[Test(file["name"], "")] = "failed"
    return report


def _read_mocha(text: str) -> Report:
    report, written = Report(), json.loads(text)
    lists: dict[str, Status] = {"passes": "passed", "pending": "skipped", "failures": "failed"}
    for key, status in lists.items():
        for test in written[key]:
            report.add(Test(file := test.get("file", ""), test["fullTitle"]), status, file)
    return report


_DATA = Path(__file__).parent / "data"
_HELPERS = (_DATA / "preload.cjs", _DATA / "reporter.cjs")
_PRELOAD = '--require "{folder}/preload.cjs"'
_REPORTER = '--test-reporter="{folder}/reporter.cjs" --test-reporter-destination=stdout'
RUNNERS = (
    Runner(
        "vitest",
        r"(.*/)?vitest",
        _read_jest,
        ("--run", "--reporter=json", "--outputFile={folder}/report"),
        {"NODE_OPTIONS": _PRELOAD},
        _HELPERS,
        report_flags=("--reporter", "--outputFile"),
    ),
    Runner(
        "jest",
        r"(.*/)?jest(\.js)?",
        _read_jest,
        ("--json", "--outputFile={folder}/report"),
        {"NODE_OPTIONS": _PRELOAD},
        _HELPERS,
        report_flags=("--outputFile",),
    ),
    Runner(
        "mocha",
        r"(.*/)?_?mocha",
        _read_mocha,
        ("--reporter=json", "--reporter-option=output={folder}/report"),
        {"NODE_OPTIONS": _PRELOAD},
        _HELPERS,
        report_flags=("--reporter", "-R"),
    ),
    Runner(
        "node",
        r"--test",
        read_events,
        env={"NODE_OPTIONS": f"{_PRELOAD} {_REPORTER}"},
        helpers=_HELPERS,
        report_flags=("--test-reporter", "--test-reporter-destination"),
        mention=r"(?<!\S)--test(?!\S)",
    ),
)
