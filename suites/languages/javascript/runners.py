"""Vitest, Jest, Mocha and `node --test`."""

import json

from ..runner import Results, Runner, Status, Test, junit_cases


def _read_jest(text: str) -> Results:
    for file in json.loads(text)["testResults"]:
        for test in file["assertionResults"]:
            status: Status = test["status"] if test["status"] in ("passed", "failed") else "skipped"
            yield Test(file["name"], test["fullName"]), status


def _read_mocha(text: str) -> Results:
    report = json.loads(text)
    groups: dict[str, Status] = {"passes": "passed", "pending": "skipped", "failures": "failed"}
    for group, status in groups.items():
        yield from ((Test(test.get("file", ""), test["fullTitle"]), status) for test in report[group])


def _read_node(text: str) -> Results:
    for suites, case, status in junit_cases(text):
        yield Test(case.get("file", ""), "::".join(filter(None, (*suites, case.get("name"))))), status


_NODE = '--test-reporter=junit --test-reporter-destination="{report}"'
RUNNERS = (
    Runner("vitest", r"(.*/)?vitest", _read_jest, ("--run", "--reporter=json", "--outputFile={report}")),
    Runner("jest", r"(.*/)?jest(\.js)?", _read_jest, ("--json", "--outputFile={report}")),
    Runner("mocha", r"(.*/)?_?mocha", _read_mocha, ("--reporter=json", "--reporter-option=output={report}")),
    Runner(
        "node",
        r"--test",
        _read_node,
        env={"NODE_OPTIONS": _NODE},
        report_flag="--test-reporter",
        mention=r"(?<!\S)--test(?!\S)",
    ),
)
