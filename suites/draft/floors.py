"""Whether a test command also enforces a coverage floor. Merely measuring coverage asserts nothing."""

import re
import shlex

from ..files import Files, as_list, as_text, relative
from ..shell.sources import simple_commands
from .tools import Check

_FLAG = re.compile(r"fail[-_]under[= ]+[1-9]|--check-coverage|--100\b|--test-coverage-lines|thresholds\.")
# pylint and interrogate have a --fail-under too.
_MEASURES = re.compile(r"py\.?test|cover|c8|nyc|jest|vitest|node|tsx|tap|borp|react-scripts|npm|yarn")
_SWITCHED_OFF = re.compile(r"fail-under[= ]+0(?![\d.])|--no-cov(?:erage)?(?!\S)|--(?:check-)?coverage=false")
_JS_REMARK = re.compile(r"""("[^"\n]*"|'[^'\n]*')|//[^\n]*|/\*.*?\*/""", re.S)
_PYTEST = (
    "pyproject.toml tool pytest ini_options",
    "pyproject.toml tool pytest",
    "pytest.ini pytest",
    "setup.cfg tool:pytest",
    "tox.ini pytest",
)
_PYTHON_FLOORS = (
    ".coveragerc report fail_under",
    "pyproject.toml tool coverage report fail_under",
    "setup.cfg coverage:report fail_under",
    "tox.ini coverage:report fail_under",
)
_JS_SETTINGS = re.compile(r"package\.json|\.(?:c8|nyc)rc.*|(?:jest|vitest|vite)\.config\.\w+")


def coverage_floor(tests: Check, text: str, files: Files) -> list[str]:
    """If the shell `text` enforces a floor, its words, with the options that settings add to them."""
    commands = (words for words in simple_commands(text) if _MEASURES.search(" ".join(words[:4])))
    text = "\n".join(shlex.join(words) for words in commands if words[0] != "echo")
    if _SWITCHED_OFF.search(text) and not _FLAG.search(text):
        return []
    for place in _PYTEST if tests.tool.name == "pytest" else ():
        options = as_list(files.setting(tests.folder, f"{place} addopts"))
        text += "\n" + " ".join(map(as_text, options)) if options else ""
    in_settings = _python_floor if tests.tool.language == "python" else _js_floor
    if _FLAG.search(text) or in_settings(text, tests.folder, files):
        return [word for words in simple_commands(text) for word in words]
    return []


def _python_floor(text: str, folder: str, files: Files) -> bool:
    reports = re.search(r"--cov(?![\w-])|coverage (?:report|xml|html|json)", text)
    return bool(reports) and any(re.match("[1-9]", str(files.setting(folder, at))) for at in _PYTHON_FLOORS)


def js_settings(folder: str, files: Files) -> str:
    """The text of the test runners' settings, less comments: `jest --init` leaves every option in one."""
    paths = (path for path in files.paths if _JS_SETTINGS.fullmatch(relative(path, folder)))
    return "\n".join(_JS_REMARK.sub(lambda found: found[1] or "", files.text(path)) for path in paths)


def _js_floor(text: str, folder: str, files: Files) -> bool:
    settings = js_settings(folder, files)
    measures = re.search(r"--coverage\b|\b(?:c8|nyc) ", text) or re.search(
        r"collectCoverage\W+true", settings
    )
    return bool(
        measures and re.search(r"coverageThreshold|thresholds|check-?coverage\W+true", settings, re.I)
    )
