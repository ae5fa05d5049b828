"""Policies: finding one, reading it, and refusing one that could not do what it says."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec

from ...errors import UserError
from ...reading import parse_json, read_text
from . import canonical, schema
from .arguments import TYPES
from .expressions import Expression, ExpressionError

SHIPPED = Path(__file__).parent / "data" / "policies"
FACTS = {"edits", "paths", "targets"}
VARIABLES = {"state", "before", "tool", "args", "now", "day"} | FACTS
# How Claude Code's settings name tools: `Bash(rm:*)`, `mcp__bank__.*`, `^Edit$`, `mcp__bank`.
_OTHER_SYNTAX = re.compile(r"[(){}^$\\]|\A(?:mcp__.*|[A-Z][A-Za-z]*|)\.[*+]|\Amcp__(?!.*(?:__.|[*?]))")

State = dict[str, Any]


class Rule(msgspec.Struct, frozen=True):
    patterns: list[str]
    args: dict[str, str]
    allow: Expression | None
    effects: dict[str, Expression]
    examples: dict[str, list[Any]]

    @property
    def expressions(self) -> list[Expression]:
        return [*([self.allow] if self.allow else []), *self.effects.values()]


class Predicate(msgspec.Struct, frozen=True):
    id: str
    when: Expression
    message: str


class Policy:
    """A checked and compiled policy. `source` is a shipped policy's name, or a file's path."""

    def __init__(self, document: Any, *, source: str) -> None:
        file = _convert(document, source)
        self.source, self.name, self.scope, self.tests = source, file.name, file.scope, file.tests
        self._file = file
        self.rules = [self._rule(rule, f"tools[{index}]") for index, rule in enumerate(file.tools)]
        self.predicates = [
            Predicate(one.id, self._compile(one.when, one.id), one.message or one.when)
            for one in file.forbidden
        ]
        ids = [one.id for one in self.predicates]
        if repeated := [name for name in ids if ids.count(name) > 1]:
            raise UserError(f"{source}: two forbidden states have the id {repeated[0]!r}. Rename one.")
        try:
            self.initial: State = {key: self.fit(key, value) for key, value in file.state.items()}
            self.digest = canonical.digest(self._meaning())
        except ValueError as error:
            raise UserError(f"{source}: {error}. Use strings, numbers, booleans, lists and maps.") from None

    def rules_for(self, tool: str) -> list[Rule]:
        return [rule for rule in self.rules if any(fnmatchcase(tool, one) for one in rule.patterns)]

    def expressions_for(self, tool: str) -> list[Expression]:
        own = [one for rule in self.rules_for(tool) for one in rule.expressions]
        return own + [predicate.when for predicate in self.predicates]

    def facts_for(self, tool: str) -> set[str]:
        """The facts that must be worked out before a call to `tool` can be decided."""
        return FACTS & {name for one in self.expressions_for(tool) for name in one.variables}

    def fit(self, key: str, value: Any) -> Any:
        """`value` as the type that the state's `key` started with, or ValueError."""
        wanted, value = type(self._file.state[key]), canonical.normalise(value)
        if wanted is float and type(value) is int:
            return float(value)
        if value is None or type(value) is not wanted:
            raise ValueError(f"state.{key} ({wanted.__name__}) cannot be {value!r:.60}")
        return value

    def adopt(self, stored: State) -> State:
        """Stored state under this policy, so that editing a policy does not refund what was spent.

        A key that no effect writes is a setting, such as a limit, so it takes the policy's current value.
        """
        state = dict(self.initial)
        for key in stored.keys() & {key for rule in self.rules for key in rule.effects}:
            try:
                state[key] = self.fit(key, stored[key])
            except ValueError:
                continue  # the policy now uses this key for another type
        return state

    def without(self, ids: Iterable[str]) -> "Policy":
        dropped, known = set(ids), [one.id for one in self.predicates]
        if unknown := sorted(dropped - set(known)):
            raise UserError(f"{self.source} has no forbidden state {unknown[0]!r}.{_hint(unknown[0], known)}")
        kept = [one for one in self._file.forbidden if one.id not in dropped]
        document = msgspec.to_builtins(msgspec.structs.replace(self._file, forbidden=kept))
        return Policy(document, source=self.source)

    def _meaning(self) -> Any:
        """What affects decisions. Messages, examples and tests can change without changing the digest."""
        file = self._file
        return {
            "version": file.version,
            "state": {key: [type(value).__name__, value] for key, value in self.initial.items()},
            "tools": [[rule.match, rule.args, rule.allow, rule.effects] for rule in file.tools],
            "forbidden": [[one.id, one.when] for one in file.forbidden],
        }

    def _rule(self, rule: schema.ToolRule, place: str) -> Rule:
        patterns = [rule.match] if isinstance(rule.match, str) else rule.match
        if not patterns or any(not one or re.search(r"[|,\s]", one) for one in patterns):
            raise UserError(
                f'{self.source}: {place}.match takes a name or a list, such as ["Edit", "Write"].'
            )
        for one in filter(_OTHER_SYNTAX.search, patterns):
            raise UserError(
                f"{self.source}: {place}.match: {one!r} would match no tool. Write a tool's name or a glob, "
                'such as "Bash" or "mcp__bank__*", and test its arguments in `allow`.'
            )
        for name, kind in rule.args.items():
            if kind.removesuffix("?") not in TYPES:
                raise UserError(f"{self.source}: {place}.args.{name}: no type {kind!r}.{_hint(kind, TYPES)}")
        self._check_state_keys(rule.effects, f"{place}.effects")
        allow = None if rule.allow is None else self._compile(rule.allow, f"{place}.allow")
        effects = {
            key: self._compile(rule.effects[key], f"{place}.effects.{key}") for key in sorted(rule.effects)
        }
        return Rule(patterns, rule.args, allow, effects, rule.examples)

    def _compile(self, text: str, place: str) -> Expression:
        try:
            expression = Expression(text)
        except ExpressionError as error:
            raise UserError(f"{self.source}: {place} is not valid CEL. Fix it: {error}") from None
        for name in sorted(expression.variables - VARIABLES):
            raise UserError(f"{self.source}: {place}: there is no variable {name!r}.{_hint(name, VARIABLES)}")
        self._check_state_keys(expression.fields("state") | expression.fields("before"), place)
        return expression

    def _check_state_keys(self, keys: Iterable[str], place: str) -> None:
        known = self._file.state
        for key in sorted(set(keys) - known.keys()):
            raise UserError(f"{self.source}: {place}: `state` does not declare {key!r}.{_hint(key, known)}")


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load(name_or_path: str) -> Policy:
    """A shipped name wins over a file, so that an agent cannot replace a policy by writing `./provenance`."""
    if name_or_path in shipped_names():
        path = SHIPPED / f"{name_or_path}.toml"
    else:
        path = Path(name_or_path).expanduser()
        if not name_or_path or not path.exists():
            names = ", ".join(shipped_names())
            raise UserError(f"there is no policy {name_or_path!r}. Give a file's path, or one of: {names}.")
    text = read_text(path, what="the policy")
    if path.suffix.lower() == ".json" or text.lstrip().startswith("{"):
        return Policy(parse_json(text, source=name_or_path), source=name_or_path)
    import tomllib

    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{name_or_path}: not valid TOML: {error}. A policy is TOML or JSON.") from None
    return Policy(document, source=name_or_path)


def _convert(document: Any, source: str) -> schema.PolicyFile:
    version = document.get("version") if isinstance(document, dict) else None
    if type(version) is int and version > schema.VERSION:
        raise UserError(
            f"{source}: policy version {version} is newer than this release. Upgrade gate-fuzzing."
        )
    if version != schema.VERSION:
        raise UserError(f"{source}: a policy must state its `version`, as the number {schema.VERSION}.")
    try:
        return msgspec.convert(document, schema.PolicyFile)
    except (msgspec.ValidationError, UnicodeError) as error:
        unknown = re.search(r"unknown field `(.*?)`", str(error))
        advice = _hint(unknown[1], schema.KEYS - {unknown[1]}, " Remove it.") if unknown else " Correct it."
        raise UserError(f"{source}: {error}.{advice}") from None


def _hint(word: str, known: Iterable[str], otherwise: str = "") -> str:
    import difflib

    names = sorted(known)
    if near := difflib.get_close_matches(word, names, n=1):
        return f" Did you mean {near[0]!r}?"
    return otherwise or f" Known: {', '.join(names) or 'none'}."
