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
    ),
    Runner(
        "unittest",
        r"unittest",
        read_events,
        env={"PYTHONPATH": "{folder}"},
        helpers=(_REPORTER,),
        stand_in=_REPORTER.stem,
    ),
)
