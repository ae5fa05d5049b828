"""A `.gitlab-ci.yml` put together: `include`, `inputs`, `extends`, `!reference` and `default`."""

import re
from dataclasses import dataclass, field
from typing import Any

from ...files import Files, as_list, as_text, join
from ..located import MAX_NODES, Reference, Scalar, Table, read_tables, table
from ..patterns import matches_in_gitlab

ROOT = ".gitlab-ci.yml"
MAX_INCLUDES = 150
MAX_DEPTH = 11
"""GitLab's own limits, the second for `extends` and `!reference`."""
_DEFAULTS = ("after_script", "before_script", "cache", "image", "services")
_NOT_JOBS = (*_DEFAULTS, "default", "include", "spec", "stages", "types", "variables", "workflow")
_INPUT = re.compile(r"\$\[\[\s*inputs\.([\w-]+)[^\]]*\]\]")
# GitLab's templates that scan or deploy. They run none of the project's own checks.
_OTHER_WORK = re.compile(r"Security/|Code-Quality|Verify/|Jobs/(?!Test)")


@dataclass
class Config:
    top: Table
    jobs: dict[str, Table] = field(default_factory=dict)
    foreign: list[Scalar] = field(default_factory=list)
    """What it includes from outside the repository."""
    incomplete: set[str] = field(default_factory=set)
    """The jobs that extend or refer to something which was not found."""
    conditions: dict[str, list[Table]] = field(default_factory=dict)
    """For each job, the `include` entries with `rules` that bring it in."""


def runs_other_work(include: str) -> bool:
    return bool(_OTHER_WORK.match(include))


def read_config(files: Files, includes: Any) -> Config:
    """`includes` is a path, or the `include` of a child pipeline."""
    reader = _Reader(files)
    try:
        reader.config.top = reader.include(includes, [])
        reader.resolve_jobs()
    except (ValueError, RecursionError) as error:
        files.problems[ROOT] = str(error)
        return Config(Table())
    return reader.config


def merged(base: Table, other: Table) -> Table:
    """Tables merge at every depth, and any other value replaces the earlier one."""
    result = Table(other.file or base.file, other.line or base.line)
    for source in (base, other):
        for key, value in source.items():
            both = isinstance(value, Table) and isinstance(result.get(key), Table)
            result.take(source, key, merged(result[key], value) if both else value)
    return result


class _Reader:
    def __init__(self, files: Files) -> None:
        self._files, self.config = files, Config(Table())
        self._included: list[tuple[str, Table]] = []
        self._extended: dict[str, tuple[Table, bool]] = {}
        self._nodes, self._is_complete = 0, True

    def include(self, entries: Any, conditions: list[Table]) -> Table:
        result = Table()
        for entry in as_list(entries):
            about = table(entry)
            name = as_text(about.get("local", entry))
            paths = self._local(name) if name and "://" not in name else []
            if not paths:
                keys = ("template", "remote", "component", "project", "artifact", "local")
                source = next((about[key] for key in keys if key in about), entry)
                self.config.foreign += [source] if isinstance(source, Scalar) else []
            inputs = table(about.get("inputs", about.get("with")))
            for path in paths:
                if (path, inputs) not in self._included and len(self._included) < MAX_INCLUDES:
                    self._included.append((path, inputs))
                    result = merged(
                        result, self._file(path, inputs, conditions + [about] * ("rules" in about))
                    )
        return result

    def _local(self, name: str) -> list[str]:
        path = join(".", name.lstrip("/"))
        if "*" not in path:
            return [path] if self._files.is_regular(path) else []
        # In `include`, unlike in `changes`, every `**` crosses folders.
        pattern = re.sub(r"\*\*(?!/)", "**/*", path)
        return [one for one in self._files.paths if matches_in_gitlab(pattern, one)]

    def _file(self, path: str, given: Table, conditions: list[Table]) -> Table:
        *headers, body = read_tables(self._files, path) or [Table(path)]
        if headers:
            declared = table(table(headers[0].get("spec")).get("inputs"))
            defaults = {name: one["default"] for name, one in declared.items() if "default" in table(one)}
            body = _with_inputs(body, defaults | given)
        inner = self.include(body.get("include"), conditions)
        self.config.conditions |= dict.fromkeys(body, conditions)
        return merged(inner, body)

    def resolve_jobs(self) -> None:
        top = self.config.top
        top["workflow"] = self._dereferenced(top.get("workflow"), 0)
        defaults = Table()
        for source in (top, table(top.get("default"))):
            for key in (key for key in _DEFAULTS if key in source):
                defaults.take(source, key, source[key])
        for name, written in top.items():
            if name in _NOT_JOBS or name.startswith(".") or not isinstance(written, Table):
                continue
            own, self._is_complete = self._with_parents(name, 0)
            job = merged(Table(), own)
            job.file, job.line = top.place(name)
            for key in (key for key in defaults if key not in job and inherits(job, "default", key)):
                job.take(defaults, key, defaults[key])
            self.config.jobs[name] = self._dereferenced(job, 0)
            if not self._is_complete:
                self.config.incomplete.add(name)

    def _with_parents(self, name: str, depth: int) -> tuple[Table, bool]:
        """A job with all that it extends, and whether all of that was found."""
        if depth > MAX_DEPTH:
            raise ValueError(f"`extends` of {name} goes round in a circle, or over {MAX_DEPTH} levels")
        if name not in self._extended:
            own, base = table(self.config.top.get(name)), Table()
            is_complete = name in self.config.top
            for parent in as_list(own.get("extends")):
                inherited, found = self._with_parents(as_text(parent), depth + 1)
                base, is_complete = merged(base, inherited), is_complete and found
            self._extended[name] = merged(base, own), is_complete
        return self._extended[name]

    def _dereferenced(self, value: Any, depth: int) -> Any:
        self._nodes += 1
        if depth > MAX_DEPTH or self._nodes > MAX_NODES:
            raise ValueError("`!reference` goes round in a circle, or stands for too much")
        if isinstance(value, Reference):
            name, *keys = [*map(as_text, value)] or [""]
            written = self.config.top.get(name)
            found = self._with_parents(name, 0)[0] if isinstance(written, Table) else written
            for key in keys:
                found = table(found).get(key)
            self._is_complete &= found is not None
            return self._dereferenced(found, depth + 1)
        if isinstance(value, list):
            items = [self._dereferenced(one, depth) for one in value]
            return [inner for one in items for inner in as_list(one)]
        if not isinstance(value, Table):
            return value
        result = Table(value.file, value.line)
        for key, inner in value.items():
            result.take(value, key, self._dereferenced(inner, depth))
        return result


def inherits(job: Table, kind: str, key: str) -> bool:
    setting = table(job.get("inherit")).get(kind, "true")
    return key in setting if isinstance(setting, list) else as_text(setting).lower() != "false"


def _with_inputs(value: Any, inputs: dict[str, Any]) -> Any:
    if isinstance(value, Table):
        result = Table(value.file, value.line)
        for key, inner in value.items():
            name = as_text(_with_inputs(key, inputs))
            result[name], result.places[name] = _with_inputs(inner, inputs), value.place(key)
        return result
    if isinstance(value, list):
        return type(value)(_with_inputs(one, inputs) for one in value)
    if whole := _INPUT.fullmatch(value):
        return inputs.get(whole[1], value)
    filled = _INPUT.sub(lambda found: as_text(inputs.get(found[1], found[0])), value)
    return value if filled == value else filled
