"""What is built is what is in the tree."""

import shutil
import subprocess
import sys
import zipfile

import pytest
from support import PROJECT, environment

pytestmark = pytest.mark.slow

FOLDERS = ("fuzz", "defeats", "witnesses", "suites", "sandbox")


def test_a_wheel_built_from_the_sdist_holds_every_source_and_data_file(tmp_path):
    source = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(PROJECT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    top = {"__init__.py", "__main__.py", "py.typed"}
    for name in (*top, "pyproject.toml", "README.md"):
        shutil.copy(PROJECT / name, source)
    wanted = top | {
        str(p.relative_to(source)) for f in FOLDERS for p in (source / f).rglob("*") if p.is_file()
    }
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, cwd=tmp_path, env=environment(), check=True, capture_output=True)
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    assert {name.removeprefix("gate_fuzzing/") for name in names if ".dist-info/" not in name} == wanted
