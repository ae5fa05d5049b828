"""Checks that no workflow need name: package scripts, make and just targets, and tools with settings."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from ...files import Files, as_table, as_text, is_under, join, relative
from ...globs import matcher
from ...pipelines.model import SH, Step
from ...shell.justfile import JUSTFILES, Justfile
from ...shell.programs import is_a
from ...shell.sources import MAKEFILES
from ...shell.starters import scripts_named, started_by
from ...shell.syntax import words_of
from ...tools import Tool, known_tools
from ..layout import project_folders, source_roots
from ..steps import parts_of
from .hooks import CONFIG, hook_checks

_CHECKING = re.compile(
    r"(?:^|[:_-])(?:tests?|lint|check|types?|typecheck|typing|tsc|cov|coverage|verify|ci|unit)\b"
)
_NOT_ROUTINE = re.compile(r"watch|fix|update|debug|browser|e2e|bench|open|html|clean|dev\b|\bui\b")
_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
_RUN_SCRIPT = re.compile(r"(npm|pnpm|yarn)(?: run| run-script)?(?: -s| --silent)? ([\w:.-]+)")
_MAKE_RULE = re.compile(r"^([\w][\w./-]*) *:(?!=)([^\n#]*)[^\n]*(\n+\t)?", re.M)


def package_steps(files: Files) -> Iterator[Step]:
    manager = next((name for lock, name in _MANAGERS.items() if files.is_regular(lock)), "npm")
    for folder in project_folders(files, "package.json"):
        for name in _checking(list(_scripts(files, folder))):
            # Propose npm too, in case the project's own manager is not installed.
            for program in dict.fromkeys((manager, "npm")):
                yield Step(_run(program, name), join(folder, "package.json"), shell=SH, folder=folder)


def make_steps(files: Files) -> Iterator[Step]:
    path = _makefile(files, ".")
    for name in _checking([rule[1] for rule in _MAKE_RULE.finditer(files.text(path))]):
        yield Step(f"make {name}", path, shell=SH)


def just_steps(files: Files) -> Iterator[Step]:
    path = _justfile(files, ".")
    recipes = Justfile(files.text(path)).recipes
    for name in _checking([name for name, recipe in recipes.items() if not recipe.needs_arguments]):
        yield Step(f"just {name}", path, shell=SH)


def configured_steps(files: Files) -> Iterator[Step]:
    hooked = {check.tool.name for check in hook_checks(files)}
    runnable = [tool for tool in known_tools().values() if tool.draft.run]
    for folder in dict.fromkeys([".", *project_folders(files, "pyproject.toml")]):
        for tool in sorted(runnable, key=lambda tool: tool.draft.run_order):
            places = (place for place in tool.draft.configured_by if files.setting(folder, place) is not None)
            origins = [join(folder, place.split()[0]) for place in places]
            origins += [CONFIG] if tool.name in hooked and folder == "." else []
            origins += [
                path for path in filter(matcher(tool.draft.implied_by), files.paths) if is_under(path, folder)
            ]
            if origins:
                yield Step(_usual_command(tool, folder, files), origins[0], folder=folder)


def _usual_command(tool: Tool, folder: str, files: Files) -> str:
    def is_set(places: tuple[str, ...]) -> bool:
        return any(files.setting(folder, place) for place in places)

    command = " ".join(
        [tool.draft.run, *(flag for flag, places in tool.draft.adds.items() if is_set(places))]
    )
    if is_set(tool.draft.include):
        return command.replace(" <source>", "")
    roots = [relative(root, folder) for root in source_roots(files, folder, tool.language)]
    return command.replace("<source>", shlex.join(roots) or ".")


def build_steps(files: Files) -> Iterator[Step]:
    """The usual build command, for a gate that needs build output when CI names no build."""
    path = _makefile(files, ".")
    if "build" in _scripts(files, "."):
        yield Step("npm run build", "package.json", shell=SH)
    elif any(rule[1] == "build" for rule in _MAKE_RULE.finditer(files.text(path))):
        yield Step("make build", path, shell=SH)


def expand_task(step: Step, files: Files) -> list[Step] | None:
    """The tasks behind a package script, make target or recipe that does nothing but run them in turn."""
    if call := _RUN_SCRIPT.fullmatch(step.script):
        scripts, name = _scripts(files, step.folder), call[2]
        body = _as_chain(scripts.get(name, ""), scripts)
        parts = [part.script for part in parts_of(replace(step, script=body, shell=SH))]
        calls = [_RUN_SCRIPT.fullmatch(part) for part in parts]
        if parts and all(call and call[2] in scripts for call in calls):
            before, after = ([_run(call[1], n)] * (n in scripts) for n in (f"pre{name}", f"post{name}"))
            return [replace(step, script=script) for script in (*before, *parts, *after)]
    elif call := re.fullmatch(r"make ([\w -]+)", step.script):
        text = files.text(_makefile(files, step.folder)).replace("\\\n", " ")
        rules = {rule[1]: rule for rule in _MAKE_RULE.finditer(text)}
        goals = call[1].split()
        if len(goals) == 1 and goals[0] in rules and not rules[goals[0]][3]:
            goals = rules[goals[0]][2].split()
        if goals != call[1].split()[:1] and goals and all(goal in rules for goal in goals):
            return [replace(step, script=f"make {goal}") for goal in goals]
    elif call := re.fullmatch(r"just ([\w-]+)", step.script):
        recipe = Justfile(files.text(_justfile(files, step.folder))).recipes.get(call[1])
        if recipe and recipe.needs and not recipe.body and all(len(need) == 1 for need in recipe.needs):
            return [replace(step, script=f"just {name}") for (name,) in recipe.needs]
    return None


def _as_chain(body: str, scripts: dict[str, str]) -> str:
    """`run-s a b` as `npm run a && npm run b`. Any other script stays as it is."""
    if chosen := re.fullmatch(r"""pnpm (?:run )?['"]?(/[^\s'"]+/)['"]?""", body):
        return " && ".join(_run("pnpm", name) for name in scripts_named(chosen[1], scripts))
    words = words_of(body) if re.fullmatch(r"""[\w:.*'" -]+""", body) else []
    if words and is_a("runs-package-scripts", words[0]) and not {"--", "-r", "--race"} & set(words):
        return " && ".join(started_by(words, scripts))
    return body


def _run(program: str, name: str) -> str:
    return f"{program} test" if name == "test" else f"{program} run {shlex.quote(name)}"


def _scripts(files: Files, folder: str) -> dict[str, str]:
    scripts = as_table(files.setting(folder, "package.json scripts"))
    return {name: as_text(body) for name, body in scripts.items()}


def _makefile(files: Files, folder: str) -> str:
    return next(filter(files.is_regular, (join(folder, name) for name in MAKEFILES)), "")


def _justfile(files: Files, folder: str) -> str:
    return next(filter(files.is_regular, (join(folder, name) for name in JUSTFILES)), "")


def _checking(names: list[str]) -> list[str]:
    """The names that sound like checks: `lint` and `test` first, then the shorter."""
    found = [n for n in dict.fromkeys(names) if _CHECKING.search(n) or is_a("checking-task", n)]
    found = [name for name in found if not _NOT_ROUTINE.search(name)]
    return sorted(found, key=lambda name: (name not in ("lint", "test"), name in ("ci", "check"), len(name)))
