"""The actions that tell later steps which files changed."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import yaml

from ...files import Files, as_list, as_text, as_words, join
from ..located import Table, parse_tables, read_table, table
from ..merging import Changes, Situation
from ..patterns import matches_in_action
from .values import UNKNOWN, Partial
from .workflows import has_role, texts_in

_Test = Callable[[str, str], bool]
"""Of a path and its status."""


class Filter(NamedTuple):
    output: str
    """The start of the names of its outputs."""
    file: str
    line: int


class FilterRun(NamedTuple):
    outputs: dict[str, Any]
    filters: list[Filter]


def is_filter(step: Table) -> bool:
    return any(has_role(step, role) for role in _READERS)


def run_filter(step: Table, inputs: Mapping[str, str], files: Files, situation: Situation) -> FilterRun:
    """An action whose inputs cannot be read has unknown outputs."""
    reader = next(reader for role, reader in _READERS.items() if has_role(step, role))
    try:
        return reader(_Inputs(table(step.get("with")), inputs, files), situation)
    except (ValueError, RecursionError, yaml.YAMLError):
        return FilterRun(Partial(), [])


class _Inputs:
    def __init__(self, written: Table, values: Mapping[str, str], files: Files) -> None:
        self.written, self._values, self.files = written, values, files

    def text(self, key: str) -> str:
        if "${{" in (value := self._values.get(key, "")):
            raise ValueError(f"{key} is not known")
        return value

    def table(self, key: str) -> Table:
        """An input that holds YAML in a block, which starts on the line after its key."""
        file, line = self.written.place(key)
        return (parse_tables("\n" * line + self.text(key), file) or [Table()])[0]

    def file(self, key: str) -> str:
        if (name := self.text(key).strip()) and not self.files.is_regular(join(".", name)):
            raise ValueError(f"{name} is not tracked")
        return name and join(".", name)


def _some(test: _Test, changes: Changes) -> bool:
    return any(test(path, status) for path, status in changes.items())


def _word(value: bool) -> str:
    return str(value).lower()


def _paths_filter(inputs: _Inputs, situation: Situation) -> FilterRun:
    is_inline = "\n" in inputs.text("filters") or ":" in inputs.text("filters")
    filters = inputs.table("filters") if is_inline else read_table(inputs.files, inputs.file("filters"))
    if not filters:
        raise ValueError("it has no filters")
    quantifier = inputs.text("predicate-quantifier")

    def test(rules: list[tuple[str, str]], path: str, status: str) -> bool:
        fits = {
            rule: (not rule[0] or status in rule[0]) and matches_in_action(rule[1], path) for rule in rules
        }
        if quantifier == "some-with-excludes":
            wanted = [fit for rule, fit in fits.items() if rule[1][:1] != "!"]
            return any(wanted) and all(fit for rule, fit in fits.items() if rule[1][:1] == "!")
        return (all if quantifier == "every" else any)(fits.values())

    found = {
        name: situation.ask(partial(_some, partial(test, list(_rules(rules)))))
        for name, rules in filters.items()
    }
    outputs: dict[str, Any] = {name: _word(matched) for name, matched in found.items()}
    outputs.setdefault("changes", json.dumps([name for name in found if found[name]]))
    for name in found:
        outputs |= dict.fromkeys((f"{name}_count", f"{name}_files"), UNKNOWN)
    return FilterRun(outputs, [Filter(name, *filters.place(name)) for name in found])


def _rules(written: Any, statuses: str = "") -> Iterator[tuple[str, str]]:
    for rule in as_list(written):
        if isinstance(rule, dict):
            for key, inner in rule.items():
                yield from _rules(inner, key.lower())
        elif isinstance(rule, list):
            yield from _rules(rule, statuses)
        else:
            yield statuses, as_text(rule)


def _changed_files(inputs: _Inputs, situation: Situation) -> FilterRun:
    unread = ("path", "files_separator", "files_ignore_separator", "since", "until", "files_ignore_yaml")
    if any(key in inputs.written for key in unread):
        raise ValueError("an input is not modelled")

    def lines(key: str) -> list[str]:
        from_file = inputs.files.text(name) if (name := inputs.file(f"{key}_from_source_file")) else ""
        rows = map(str.strip, f"{inputs.text(key)}\n{from_file}".splitlines())
        return [row for row in rows if row and row[0] != "#"]

    source = inputs.file("files_yaml_from_source_file")
    named = read_table(inputs.files, source) if source else inputs.table("files_yaml")
    groups = {f"{name}_": (list(texts_in(rules)), named.place(name)) for name, rules in named.items()}
    if not named:
        patterns = lines("files") + [f"!{one.removeprefix('!')}" for one in lines("files_ignore")]
        groups[""] = patterns, inputs.written.place("files" if "files" in inputs.written else "files_ignore")
    outputs = Partial()
    for prefix, (patterns, _) in groups.items():
        for kind, statuses in (("changed", "added modified"), ("modified", ""), ("deleted", "deleted")):
            inside = situation.ask(partial(_some, partial(_listed, patterns, statuses, True)))
            outside = situation.ask(partial(_some, partial(_listed, patterns, statuses, False)))
            outputs[f"{prefix}any_{kind}"] = _word(inside)
            outputs[f"{prefix}only_{kind}"] = _word(inside and not outside)
    return FilterRun(outputs, [Filter(prefix, *place) for prefix, (_, place) in groups.items()])


def _listed(patterns: list[str], statuses: str, wanted: bool, path: str, status: str) -> bool:
    """A folder stands for what is in it."""

    def matches(pattern: str) -> bool:
        return matches_in_action(pattern, path) or matches_in_action(f"{pattern.rstrip('/')}/**", path)

    included = [one for one in patterns if one[:1] != "!"] or ["**"]
    is_listed = any(map(matches, included)) and not any(
        matches(one[1:]) for one in patterns if one[:1] == "!"
    )
    return (not statuses or status in statuses) and is_listed == wanted


def _skip_duplicates(inputs: _Inputs, situation: Situation) -> FilterRun:
    """A duplicate run has the result of the one that it repeats, so only the paths count."""
    wanted, ignored = (as_words(json.loads(inputs.text(key) or "[]")) for key in ("paths", "paths_ignore"))
    patterns = wanted + [f"!{one}" for one in ignored]
    runs = situation.ask(partial(_some, partial(_listed, patterns, "", True)))
    place = inputs.written.place("paths" if wanted else "paths_ignore")
    return FilterRun(Partial(should_skip=_word(not runs)), [Filter("should_skip", *place)])


_READERS = {
    "paths-filter": _paths_filter,
    "changed-files": _changed_files,
    "skip-duplicates": _skip_duplicates,
}
