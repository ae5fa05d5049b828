"""pytest and unittest."""

from pathlib import Path

from ..runner import Runner, read_events

_REPORTER = Path(__file__).parent / "data/gate_fuzzing_reporter.py"
RUNNERS = (
    Runner(
        "pytest",
        r"(.*/)?py\.?test(-3)?",
        read_events,
        env={"PYTHONPATH": "{folder}", "PYTEST_PLUGINS": _REPORTER.stem},
        helpers=(_REPORTER,),
        mention=r"\bpy\.?test\b",
        settings=r"pyproject\.toml|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|conftest\.py",
        ignores=(
            r"--(?:ignore|ignore-glob|deselect)[=\"', ]+(\S+)"
            r"|\b(?:norecursedirs|collect_ignore)\w*\W*?"
            r"(\[[^]]*\]|[=(](?!\s*\[).*(?:\n[ \t]+.*)*)"
        ),
        deselects=r"(?<![\w-])-[mk][\\\"', =]*[^\n\"']*?\bnot\b([^\n\"']*)",
        selects=r"py\.?test\b.* -[mk][ =]?[\"']?(?!not\b)\w|::",
        folder_hint="pytest reads only `testpaths` if that is set, and skips `norecursedirs`.",
        name_hint="pytest collects `test_*.py` and `*_test.py`, unless `python_files` says otherwise.",
    ),
    Runner(
        "unittest",
        r"unittest",
        read_events,
        env={"PYTHONPATH": "{folder}"},
        helpers=(_REPORTER,),
        stand_in=_REPORTER.stem,
        selects=r"unittest\b.* (?:-k\b|\S+\.[A-Z])",
        folder_hint="unittest's discovery enters only folders that have an `__init__.py`.",
        name_hint="unittest discovers `test*.py`, unless `-p` says otherwise.",
    ),
)
