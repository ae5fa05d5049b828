"""`frozenKeys`: one tool's part of a shared TOML, INI, JSON or YAML file must not change or appear."""

import fnmatch
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from ..rules import Rule
from ..spelling import meant
from ..texts import as_text
from .change import Change, Finding

# YAML's aliases can unfold a few lines into billions of values.
_MAX_VALUES = 100_000
_MAX_BYTES = 8 << 20
_JSON_STRING = r'("(?:[^"\\]|\\.)*+"?)'

Key = tuple[str, ...]


class _Table(list[tuple[str, Any]]):
    """Pairs and not a dict: tools disagree on which of two equal keys wins, so both are kept."""


def guards(rule: Rule) -> list[tuple[str, str]]:
    return [(glob, key) for glob, _, key in (item.rpartition("#") for item in rule.frozen_keys)]


def key_matcher(key: str) -> Callable[[str], object]:
    """A test for dotted keys: whether one is `key`, or lies below it."""
    return re.compile(f"{fnmatch.translate(key)}|{fnmatch.translate(key + '.*')}", re.I).match


def meant_key(key: str, known: set[str]) -> str | None:
    """A spelling of `key` that covers one of the `known` keys, if a small change gives one."""
    parts = key.split(".")
    names = {name for one in known for name in one.split(".")}
    variants = [f"tool.{key}", meant(key, known) if "*" not in key else None]
    variants += [
        ".".join([*parts[:index], near, *parts[index + 1 :]])
        for index, part in enumerate(parts)
        if "*" not in part and (near := meant(part, names))
    ]
    return next((one for one in variants if one and any(map(key_matcher(one), known))), None)


def check(rule: Rule, change: Change) -> Iterator[Finding]:
    keys_by_path = defaultdict(list)
    for glob, key in guards(rule):
        for edit in change.under(rule, (glob,)):
            keys_by_path[edit].append(key)
    for edit, keys in keys_by_path.items():
        try:
            if edit.after and edit.after.content is None:
                raise ValueError("it is no file of the repository")
            old, new = (values(edit.path, change.read(edit.path, side)) for side in (edit.before, edit.after))
        except (ValueError, RecursionError) as error:
            reason = " ".join(str(error).split())[:160]
            message = f"cannot be parsed, so {', '.join(keys)} cannot be compared: {reason}"
            yield Finding(rule.name, "frozenKeys", edit.path, message)
            continue
        differing = sorted(".".join(key) for key in old.keys() | new.keys() if old.get(key) != new.get(key))
        for key in keys:
            if hits := list(filter(key_matcher(key), differing)):
                first = next((hit for hit in hits if hit.lower() != key.lower()), hits[0])
                yield Finding(rule.name, "frozenKeys", edit.path, f"{key} is frozen, and differs at {first}")


def values(path: str, data: bytes) -> dict[Key, list[str]]:
    """Every key of the document, tables too, with its value."""
    if len(data) > _MAX_BYTES:
        raise ValueError(f"it is over {_MAX_BYTES >> 20} MiB")
    found: dict[Key, list[str]] = defaultdict(list)
    pending: list[tuple[Key, Any]] = [((), _load(path, as_text(data)) if data.strip() else {})]
    for _ in range(_MAX_VALUES):
        if not pending:
            return found
        key, value = pending.pop()
        value = value() if callable(value) else value
        if isinstance(value, dict | _Table):
            found[key].append("table")
            pairs = value.items() if isinstance(value, dict) else value
        elif isinstance(value, list):
            found[key].append("list")
            pairs = _Table((str(index), item) for index, item in enumerate(value))
        else:
            found[key].append(repr(value))
            continue
        pending += [((*key, name), item) for name, item in pairs]
        if len(key) > 100 or len(pending) > _MAX_VALUES:
            break
    raise ValueError("it has too many values, or they nest too deeply")


def _load(path: str, text: str) -> Any:
    suffix = posixpath.splitext(path)[1].lower()
    if suffix in _READERS:
        return _READERS[suffix](text)
    # .flake8, .eslintrc, Pipfile and the like.
    for reader in (_json, _toml, _ini):
        try:
            return reader(text)
        except ValueError:
            continue
    if not isinstance(document := _yaml(text), _Table):
        raise ValueError("it is not TOML, INI, JSON or YAML")
    return document


def _toml(text: str) -> Any:
    import tomllib

    return tomllib.loads(text)


def _json(text: str) -> Any:
    # tsconfig.json and others allow comments and trailing commas.
    for extra in (r"//[^\n\u2028\u2029]*|/\*.*?(?:\*/|\Z)", r",(?=\s*+[\]}])"):
        text = re.sub(f"{_JSON_STRING}|{extra}", lambda m: m[1] or " ", text, flags=re.S)
    return json.loads(text, object_pairs_hook=_Table)


def _ini(text: str) -> Any:
    import configparser

    # pytest's parser ends a line at these, and a section's name at the first bracket; Python's does not.
    if re.search(r"[\v\f\x1c-\x1e\x85\u2028\u2029]|^\[[^\]\n]*\][^\n]*\]", text, re.M):
        raise ValueError("it has a line break or a section header that tools read differently")
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(str(error)) from None
    # A section's keys include those that it inherits from [DEFAULT].
    return _Table((name.strip(), dict(parser[name])) for name in parser.sections())


def _yaml(text: str) -> Any:
    import yaml

    def unfold(node: yaml.Node) -> Any:
        """One level at a time, so that `values` can stop at its limit. A tag is only compared."""
        if isinstance(node, yaml.SequenceNode):
            return [lambda item=item: unfold(item) for item in node.value]
        if not isinstance(node, yaml.MappingNode):
            return node.tag, node.value
        table = _Table()
        for key, value in node.value:
            if key.tag == "tag:yaml.org,2002:merge":
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    table += unfold(source) if isinstance(source, yaml.MappingNode) else []
            else:
                name = key.value if isinstance(key, yaml.ScalarNode) else "?"
                table.append((name, lambda value=value: unfold(value)))
            if len(table) > _MAX_VALUES:
                raise ValueError("it has too many values")
        return table

    try:
        documents = [unfold(node) for node in yaml.compose_all(text, yaml.SafeLoader)]
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from None
    return _Table(pair for document in documents if isinstance(document, _Table) for pair in document) or (
        documents[0] if documents else {}
    )


_READERS = {".toml": _toml, ".json": _json, ".jsonc": _json, ".ini": _ini, ".cfg": _ini}
_READERS |= {".yaml": _yaml, ".yml": _yaml}
