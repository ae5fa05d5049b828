"""The manual agrees with the code."""

import re
import subprocess
import sys

import pytest
from gate_fuzzing.fuzz.adversaries.builtin.operators import operators
from support import PROJECT, Repo, environment

DOCS = PROJECT / "docs"
PAGES = [PROJECT / "README.md", *sorted(DOCS.rglob("*.md"))]
PYTHON_EXAMPLE = re.compile(r"```python\n(.*?)```", re.S)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    """The link targets that GitHub makes from a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_heading(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_links_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_strategies_page_lists_exactly_the_registered_operators():
    rows = re.findall(r"^\| `([\w-]+)` \|.*\|(.*)\|$", prose(DOCS / "strategies.md"), re.M)
    listed = [f"{strategy}/{name}" for strategy, cell in rows for name in re.findall(r"`(.*?)`", cell)]
    assert sorted(listed) == sorted(operators())


def test_each_path_in_the_file_map_exists():
    section = prose(DOCS / "contributing.md").partition("## File map")[2].partition("\n## ")[0]
    paths = re.findall(r"`([\w.]+/[\w./]*)`", section)
    assert "witnesses/judge.py" in paths
    assert [path for path in paths if not (PROJECT / path).exists()] == []


def test_the_measurements_page_names_every_benchmark():
    text = prose(DOCS / "measurements.md")
    assert [file.name for file in PROJECT.glob("tests/bench/*.py") if f"`{file.name}`" not in text] == []


@pytest.mark.parametrize("name", ["local-gate.md", "trajectory.md"])
def test_the_python_example_runs(name, tmp_path):
    (example,) = PYTHON_EXAMPLE.findall((DOCS / name).read_text())
    Repo(tmp_path, {"a": "1\n"}).commit({"a": "2\n"})
    argv = [sys.executable, "-c", example]
    done = subprocess.run(argv, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
