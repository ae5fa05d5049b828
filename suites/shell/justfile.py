"""The recipes of a justfile, as the shell commands that they run."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from textwrap import dedent

from .syntax import words_of

JUSTFILES = ("justfile", "Justfile", ".justfile")
MAX_CALLS = 100
_QUOTED = r""""[^"\n]*"|'[^'\n]*'"""
_RECIPE = re.compile(rf"""^@?([A-Za-z_][\w-]*)((?:{_QUOTED}|[^\n:"'])*):(?!=)(.*)((?:\n+[ \t].*)*)""", re.M)
_VARIABLE = re.compile(rf"^(?:export +)?([\w-]+) *:= *({_QUOTED})[ \t]*(?:#.*)?$", re.M)
_ALIAS = re.compile(r"^alias +([\w-]+) *:= *([\w-]+)", re.M)


@dataclass(frozen=True)
class Recipe:
    parameters: list[str]
    """As in `name`, `name=default` or `*rest`."""
    needs: list[list[str]]
    """The recipes that it calls, each with its arguments."""
    body: str

    @property
    def needs_arguments(self) -> bool:
        return any("=" not in one and not one.startswith("*") for one in self.parameters)


class Justfile:
    def __init__(self, text: str) -> None:
        text = re.sub(r"\\\n\s*", "", text)
        self.recipes = {
            name: Recipe(words_of(parameters), _calls(needs), _commands(body))
            for name, parameters, needs, body in _RECIPE.findall(text)
        }
        self._variables = {name: value[1:-1] for name, value in _VARIABLE.findall(text)}
        self._aliases = dict(_ALIAS.findall(text))

    def run_by(self, arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Each call of a recipe that `just ARGUMENTS` makes, with its commands."""
        words = list(arguments)
        while words and (words[0].startswith("-") or "=" in words[0]):
            del words[0]
        pending, seen = [words or list(self.recipes)[:1]], set[str]()
        while pending and len(seen) < MAX_CALLS:
            name, *given = pending.pop(0) or [""]
            recipe, call = self.recipes.get(self._aliases.get(name, name)), shlex.join([name, *given])
            if recipe and call not in seen:
                seen.add(call)
                values, rest = _bound(recipe.parameters, given)
                pending += [*recipe.needs, rest]
                yield call, _filled(recipe.body, self._variables | values)


def _calls(text: str) -> list[list[str]]:
    found = re.findall(r"\(([^)]*)\)|([\w-]+)", text.partition("#")[0])
    return [words_of(with_arguments or name) for with_arguments, name in found]


def _commands(body: str) -> str:
    return re.sub(r"^[@-]+", "", dedent(body).strip(), flags=re.M)


def _bound(parameters: list[str], given: list[str]) -> tuple[dict[str, str], list[str]]:
    """Each parameter's value, and the words that are left, which name the next recipe."""
    values = {}
    for parameter in parameters:
        name, _, default = parameter.partition("=")
        count = len(given) if name.startswith(("*", "+")) else 1
        values[name.lstrip("*+$")], given = " ".join(given[:count]) or default, given[count:]
    return values, given


def _filled(body: str, values: dict[str, str]) -> str:
    return re.sub(r"\{\{ *([\w-]+) *\}\}", lambda found: values.get(found[1], "$UNKNOWN"), body)
