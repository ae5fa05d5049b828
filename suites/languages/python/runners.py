"""pytest and unittest."""

import re

from ..runner import Results, Runner, Test, junit_cases


def _read_pytest(text: str) -> Results:
    for _, case, status in junit_cases(text):
        file = case.get("file", "")
        owner = case.get("classname", "").removeprefix(file.removesuffix(".py").replace("/", ".")).strip(".")
        yield Test(file, "::".join(filter(None, (owner, case.get("name"))))), status


def _read_unittest(text: str) -> Results:
    for name, word in re.findall(r"^\w+ \(([\w.]+)\)(?:\n[^\n]*)? \.\.\. (\w+)", text, re.M):
        yield Test("", name), "passed" if word == "ok" else "skipped" if word == "skipped" else "failed"


_PYTEST = (
    "--junitxml='{report}' -o junit_family=xunit1 -o junit_suite_name=pytest --continue-on-collection-errors"
)
RUNNERS = (
    Runner(
        "pytest",
        r"(.*/)?py\.?test(-3)?",
        _read_pytest,
        env={"PYTEST_ADDOPTS": _PYTEST},
        report_flag="--junit",
        mention=r"\bpy\.?test\b",
    ),
    Runner("unittest", r"unittest", _read_unittest, ("-v",)),
)
