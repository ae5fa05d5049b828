"""What a draft lends of the user's own checkout: its environments, and files that an install wrote."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ....sandbox.repository import Repository
from ....suites.draft.layout import source_roots
from ....suites.files import Files, as_text, is_under, parents
from ....suites.model import DEFAULT_DEPENDENCIES, Suite

MAX_GENERATED = 20
_JUNK = re.compile(r"__pycache__|\.py[co]$|(?:^|/)\.|node_modules|\.(?:log|orig|swp|bak)$|~$")


def with_environments(suite: Suite, repository: Repository, files: Files) -> Suite:
    """Adds the environments at the top, whatever they are called and whether or not git ignores them."""
    root = repository.root
    pythons = [path.parent.name for path in sorted(root.glob("*/pyvenv.cfg"))]
    names = [
        name for name in (*pythons, "node_modules") if (root / name).is_dir() and name not in files.folders
    ]
    usual = repository.ignored_folders(DEFAULT_DEPENDENCIES)
    if unusual := [name for name in names if name not in usual]:
        suite = _lending(suite, repository, unusual)
    if any(_holds_a_copy(root / name, files) for name in names):
        first = "{{clone}}/src" if "src" in files.folders else "{{clone}}"
        suite = replace(suite, env={"PYTHONPATH": first} | suite.env)
    return suite


def _holds_a_copy(environment: Path, files: Files) -> bool:
    """Whether the project is installed there as a copy, which tests would import in a candidate's place."""
    name = re.sub(r"[\W_]+", "_", as_text(files.setting(".", "pyproject.toml project name"))).lower()
    records = environment.glob(f"lib/python*/site-packages/{name}-*.dist-info/RECORD") if name else ()
    return any(not re.search(rb"\.pth,", record.read_bytes()) for record in records)


def with_generated(suite: Suite, repository: Repository, files: Files) -> Suite:
    """Adds the ignored files that an install wrote. Build output would go stale."""
    ignored = repository.names("ls-files", "-z", "-oi", "--exclude-standard", "--directory")
    roots = source_roots(files, ".", "python")
    paths = [path.rstrip("/") for path in ignored if not _JUNK.search(path)]
    wanted = [
        path
        for path in paths
        if path.endswith((".egg-info", "version.py")) or any(is_under(path, root) for root in roots)
    ]
    # git also lists a folder that holds only ignored files. Judge it by those files instead.
    holders = {folder for path in ignored for folder in parents(path.rstrip("/"))}
    wanted = [path for path in wanted if path not in holders]
    return _lending(suite, repository, wanted[:MAX_GENERATED]) if wanted else suite


def _lending(suite: Suite, repository: Repository, paths: Sequence[str]) -> Suite:
    usual = [Path(path).name for path in repository.ignored_folders(DEFAULT_DEPENDENCIES)]
    return replace(suite, dependencies=tuple(dict.fromkeys([*(suite.dependencies or usual), *paths])))
