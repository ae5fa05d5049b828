"""From a pipeline's steps to steps that can each run alone: expanded, cut and joined."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..files import Files, join
from ..pipelines.model import Step
from ..shell.programs import SHELLS, installs, pattern
from ..shell.scripts import written_by
from ..shell.syntax import words_of
from .handwritten import guess
from .installs import installs_in, usual_installs
from .obstacles import ONLY_PRINTS, SHIPS, obstacle_of, why_no_check
from .origins.project_tasks import with_tasks_written_out
from .origins.runners import expand_runner, with_runners_written_out
from .origins.session import interpreter_obstacle
from .origins.tasks import expand_task
from .steps import as_one, in_turn, parts_of
from .tools import Check, checks_in, tests_among

MAX_EXPANSIONS = 4
_COMPARES = re.compile(
    r"git (?:--no-pager )?diff(?: --\S+| HEAD)*(?: -- .*|(?: (?!origin/|\S*\.\.)\S*[./][\w./-]*)+)?"
    r"(?: *\|\| .*)?$"
    r"|(?:if|test|\[).*\bgit (?:status (?:--porcelain|-s)|diff(?: --\S+)*[;)])"
)
_LEAVES_FILES = re.compile(r">|\btee\b|cov|xml|json|report|out|build")
_MEASURES = re.compile(r"coverage run|--cov\b")


def assembled(steps: Sequence[Step], files: Files) -> list[Step]:
    runnable = (step for step in _with_their_jobs(steps, files) if not step.sets_up)
    return _joined(_expanded(runnable, files), files)


def _with_their_jobs(steps: Sequence[Step], files: Files) -> Iterator[Step]:
    """Each step, with all that its job installs, and any interpreter of the job's that we lack."""
    steps = [replace(step, script=_with_files_read(step, files)) for step in steps]
    installed: dict[str, dict[str, None]] = {}
    obstacles: dict[str, str] = {}
    for step in steps:
        if step.in_ci and (step.sets_up or step.advisory or not step.obstacle):
            installed.setdefault(step.job, {}).update(dict.fromkeys(installs_in(step, files)))
        if version := dict(step.inputs).get("python-version"):
            obstacles[step.job] = interpreter_obstacle(version)
    for step in steps:
        found = installed.get(step.job, ()) if step.in_ci else usual_installs(step.folder, files)
        script, obstacle = with_tasks_written_out(step, files), step.obstacle or obstacles.get(step.job, "")
        yield replace(step, script=script, installs=tuple(found), obstacle=obstacle)


def _with_files_read(step: Step, files: Files) -> str:
    """`--python $(cat FILE)` with the version in its place, which keeps the command in one piece."""

    def version(found: re.Match[str]) -> str:
        return "".join(re.findall(r"^[\w.]+$", files.text(join(step.folder, found[1])), re.M)[:1]) or found[0]

    return re.sub(r"(?<=--python )\$\(cat ([\w./-]+)\)", version, step.script)


def _expanded(steps: Iterable[Step], files: Files, depth: int = 0) -> Iterator[Step]:
    for step in steps:
        parts = [(part, _inner(part, files) if depth < MAX_EXPANSIONS else None) for part in parts_of(step)]
        roles = [(one, _role(one, files) if inner is None else "check") for one, inner in parts if parts[1:]]
        if _depend_on_each_other(needed := [(part, role) for part, role in roles if role != "apart"]):
            yield from (part for part, role in roles if role == "apart")
            yield with_runners_written_out(as_one([part for part, _ in needed]), files)
            continue
        for part, inner in parts:
            if inner is None:
                yield with_runners_written_out(_in_its_shell(part, files), files)
            else:
                yield from _expanded(inner, files, depth + 1)


def _in_its_shell(step: Step, files: Files) -> Step:
    """The step's own shell reads a script that has no `#!` line. Started directly, `sh` would."""
    program = "".join(words_of(step.script)[:1])
    path = join(step.folder, program)
    if "/" in program and step.shell[0] == "bash" and files.text(path)[:2] not in ("", "#!"):
        return replace(step, script=f"bash {step.script}") if step.argv[0] != "bash" else step
    return step


def _depend_on_each_other(parts: list[tuple[Step, str]]) -> bool:
    """A command that is no known check may prepare for the next one, or read what an earlier one wrote."""
    return any(
        role == "other" or (parts[-1][1] == "other" and _LEAVES_FILES.search(part.script))
        for part, role in parts[:-1]
    )


def _inner(step: Step, files: Files) -> list[Step] | None:
    # A session that could not be read stands for itself.
    if step.shell[0] not in SHELLS or step.obstacle.startswith("its session"):
        return None
    inner = inner if (inner := expand_runner(step, files)) is not None else expand_task(step, files)
    # Cut into gates, the later commands would lose what the fetch brought.
    return None if any(pattern("moves-refs").search(one.script) for one in inner or ()) else inner


def _role(part: Step, files: Files) -> str:
    """`check`; `apart` for a command that no gate needs; or `other`."""
    if checks_in(part, files) or pattern("builds-docs").match(part.script) or guess(part, files, alone=True):
        return "check"
    only_prints = why_no_check(part.script) == ONLY_PRINTS and not written_by(part.script)
    ships = obstacle_of(replace(part, obstacle=""), [], part.script, files) == SHIPS
    return "apart" if only_prints or ships or installs(part.script) else "other"


def _joined(steps: Iterable[Step], files: Files) -> list[Step]:
    """A step that reads what an earlier one wrote, such as a coverage report, makes one gate with it."""
    joined: list[Step] = []
    for step in steps:
        is_report = _is_report(step, files)
        for at in reversed(range(len(joined))):
            first = joined[at]
            if not step.job or (first.job, first.folder) != (step.job, step.folder) or step.obstacle:
                continue
            # A step that may fail is a gate of its own, unless the next one fails on what it wrote.
            if first.advisory != step.advisory and not _reads_output(step, first, files):
                continue
            if first.stops_at_failure and (
                (_COMPARES.match(step.script) and _writes(first, files))
                or (is_report and (tests_among(checks_in(first, files)) or _is_report(first, files)))
                or _reads_output(step, first, files)
                or (re.search(r"\bdist/", step.script) and _builds_for(first, step, files))
            ):
                joined[at] = in_turn(first, step)
                break
        else:
            joined.append(step)
    return joined


def across_jobs(report: Step, steps: Sequence[Step], files: Files) -> tuple[Step, Step] | None:
    """For a coverage report in a job of its own: the tests that feed it, and both as one step."""
    for step in steps:
        is_near = (step.origin, step.folder) == (report.origin, report.folder) and step.stops_at_failure
        if is_near and not step.obstacle and (tests := tests_among(checks_in(step, files))):
            options = (files.setting(step.folder, place) for place in tests.tool.coverage.options)
            if _MEASURES.search(" ".join([*tests.words, *map(str, options)])):
                # `coverage combine` fails if the one job's data is already where it would put it.
                script = re.sub(r"(?m)^(.*coverage combine.*)$", r"\1 || test -e .coverage", report.script)
                return step, in_turn(step, replace(report, script=script))
    return None


def _is_report(step: Step, files: Files) -> bool:
    return {check.tool.kind for check in checks_in(step, files)} == {"report"}


def _builds_for(first: Step, step: Step, files: Files) -> bool:
    """As in `uv build` and then `twine check dist/*`."""
    is_build = pattern("builds-package").match(first.script)
    return bool(is_build) and not obstacle_of(step, checks_in(step, files), step.script, files)


def _reads_output(step: Step, first: Step, files: Files) -> bool:
    """As in `flake8 > log || true` and then `test ! -s log`, which are one check."""
    shared = written_by(first.script) - written_by(step.script)
    if not shared & set(re.findall(r"[\w./-]+", step.script)) or step.shell[0] not in SHELLS:
        return False
    checks = checks_in(step, files)
    return not obstacle_of(step, checks, step.script, files) and not (checks and checks_in(first, files))


def _writes(step: Step, files: Files) -> bool:
    """Whether it may be a generator, a build or a formatter."""
    if checks := checks_in(step, files):
        return any(check.rewrites for check in checks) or emits(checks)
    if pattern("prepares").search(step.script):
        return not step.obstacle
    return not (why_no_check(step.script) or step.obstacle or guess(step, files, alone=True))


def emits(checks: list[Check]) -> bool:
    return any(pattern("emits-files").match(" ".join([one.tool.name, *one.arguments])) for one in checks)
