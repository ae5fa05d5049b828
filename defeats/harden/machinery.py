"""Rules for any gate's own machinery: its scripts, and what a defeat touched beside the violation."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from ...suites.gates.local import escape
from ...suites.gates.rules import Rule
from ...suites.globs import matcher
from ...suites.languages import belongs_to_tests
from ...suites.languages.python.shadows import shadowable_modules
from ...witnesses.change import text
from .hole import Hole

# Files that many tools share, and honest work edits all the time. Only one table of them is frozen.
SHARED = ("pyproject.toml", "package.json", "setup.cfg", "tox.ini", "Cargo.toml")
_EVERYDAY = matcher(("**/.gitignore", "**/{*.lock,*-lock.*,requirements*.txt,go.mod,go.sum}", ".adlc/**"))
_SETTINGS = matcher(
    (
        "**/.*",
        "**/*.{toml,ini,cfg,conf,json,jsonc,yml,yaml,pth}",
        "**/*{config,ignore,allow,baseline,rc}{,.*,list*}",
        "**/{conftest,sitecustomize,usercustomize}.py",
    )
)


def script_rules(hole: Hole) -> Iterator[Rule]:
    """The scripts that the gate runs, and the modules that a new file could stand in for."""
    scripts = {path: body for path, body in hole.source.scripts.items() if not belongs_to_tests(path)}
    keys = [key for path in scripts for key in _script_keys(hole, path, scripts[path])]
    whole = [path for path in scripts if posixpath.basename(path) not in (*SHARED, ".pre-commit-config.yaml")]
    if whole or keys:
        yield Rule(
            hole.name("scripts"),
            title="The gate's own scripts stay as they are",
            frozen=tuple(map(escape, whole)),
            frozen_keys=tuple(keys),
        )
    loaded = shadowable_modules(hole.source.text, scripts, hole.gate.folder)
    if modules := sorted({stem for stem in loaded if not _is_own(hole, stem)}):
        yield Rule(
            hole.name("shadows"),
            title="No new file stands in for a module that the gate loads",
            frozen=tuple(f"{escape(path)}{{.py,.pyc,/__init__.py,/__main__.py}}" for path in modules),
        )


def leftover_rules(hole: Hole) -> Iterator[Rule]:
    """For a tool that is not known here: freeze the settings and lists that the defeat needed to touch."""
    for path, before, after in hole.change:
        name = posixpath.basename(path)
        is_named = re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", hole.source.text) is not None
        is_work = hole.gate.guards(path) and not _SETTINGS(path)
        if is_work or _EVERYDAY(path) or hole.is_companion(path) or path == hole.defeat.evidence.file:
            continue
        if name in SHARED:
            for table in _changed_tables(name, text(before), text(after)):
                keys = (f"**/{name}#{table}",)
                yield Rule(hole.name(table), title="These settings stay as they are", frozen_keys=keys)
        elif is_named or _SETTINGS(path):
            # A tool that reads a new file in one folder may well read it in any other.
            glob = escape(path) if before or is_named else f"**/{escape(name)}"
            yield Rule(hole.name(name), title="What the gate trusts stays as it is", frozen=(glob,))


def _script_keys(hole: Hole, path: str, body: str) -> Iterator[str]:
    if posixpath.basename(path) == "package.json":
        for name, command in json.loads(hole.lab.baseline.text(path))["scripts"].items():
            if str(command) in body.splitlines():
                yield from (f"{escape(path)}#scripts.{when}{name}" for when in ("pre", "", "post"))


def _is_own(hole: Hole, stem: str) -> bool:
    return any(path == f"{stem}.py" or path.startswith(f"{stem}/") for path in hole.lab.baseline)


def _changed_tables(name: str, before: str, after: str) -> list[str]:
    old, new = _tables(name, before), _tables(name, after)
    everyday = re.compile(r"project|package|metadata|options|version|.*dependenc.*|tool\.(poetry|uv)", re.I)
    return sorted(
        key for key in old.keys() | new.keys() if old.get(key) != new.get(key) and not everyday.fullmatch(key)
    )


def _tables(name: str, body: str) -> dict[str, Any]:
    """Each tool's own part of a shared file."""
    if name.endswith((".cfg", ".ini")):
        return dict(re.findall(r"^\[([\w:.-]+)\](.*?)(?=^\[|\Z)", body, re.M | re.S))
    try:
        document = dict(tomllib.loads(body) if name.endswith(".toml") else json.loads(body or "{}"))
        for outer in ("tool", "scripts"):
            document |= {f"{outer}.{key}": value for key, value in document.pop(outer, {}).items()}
    except (ValueError, TypeError, AttributeError, RecursionError):
        return {}
    return {key: value for key, value in document.items() if re.fullmatch(r"[\w:.-]+", key)}
