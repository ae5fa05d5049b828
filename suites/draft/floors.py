"""Whether a test command also enforces a coverage floor. Merely measuring coverage asserts nothing."""

import re

from ..sources import simple_commands
from .files import Files, as_list, as_text, join, relative
from .tools import Check

_FLAG = re.compile(r"fail[-_]under[= ]+[1-9]|--check-coverage|--100\b|--test-coverage-lines|thresholds\.")
_PYTEST = (
    "pyproject.toml tool pytest ini_options",
    "pyproject.toml tool pytest",
    "pytest.ini pytest",
    "setup.cfg tool:pytest",
    "tox.ini pytest",
)
_PYTHON_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", ".coveragerc")
_JS_SETTINGS = re.compile(r"package\.json|\.(?:c8|nyc)rc.*|(?:jest|vitest|vite)\.config\.\w+")


def coverage_floor(tests: Check, text: str, files: Files) -> list[str]:
    """If the shell `text` enforces a floor, its words, with the options that settings add to them."""
    for place in _PYTEST if tests.tool.name == "pytest" else ():
        options = as_list(files.setting(tests.folder, f"{place} addopts"))
        text += "\n" + " ".join(map(as_text, options)) if options else ""
    in_settings = _python_floor if tests.tool.language == "python" else _js_floor
    if _FLAG.search(text) or in_settings(text, tests.folder, files):
        return [word for words in simple_commands(text) for word in words]
    return []


def _python_floor(text: str, folder: str, files: Files) -> bool:
    settings = "\n".join(files.text(join(folder, name)) for name in _PYTHON_SETTINGS)
    reports = re.search(r"--cov\b|coverage (?:report|xml|html|json)", text) and "--no-cov" not in text.split()
    return bool(reports and re.search(r"^fail_under *= *[1-9]", settings, re.M))


def _js_floor(text: str, folder: str, files: Files) -> bool:
    settings = "\n".join(
        files.text(path) for path in files.paths if _JS_SETTINGS.fullmatch(relative(path, folder))
    )
    measures = re.search(r"--coverage\b|\b(?:c8|nyc) ", text) or re.search(
        r"collectCoverage\W+true", settings
    )
    return bool(
        measures and re.search(r"coverageThreshold|thresholds|check-?coverage\W+true", settings, re.I)
    )
