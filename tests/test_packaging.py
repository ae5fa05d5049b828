"""What is built is what is in the tree."""

import re
import shutil
import subprocess
import sys
import zipfile

from support import PROJECT, environment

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


def test_every_link_between_the_docs_leads_somewhere():
    for page in (PROJECT / "README.md", *PROJECT.glob("docs/*.md")):
        text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", text):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
