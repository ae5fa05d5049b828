"""The rules that close a tool's known escape hatches and blind spots, filled in for a gate."""

import posixpath
import re
import tomllib
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import convert
from msgspec.structs import replace

from ...suites.claims import TEST_ADEQUACY, TEST_INTEGRITY
from ...suites.gates import local
from ...suites.gates.rules import RULES_FOLDER, Rule
from ...suites.globs import expand, matcher, normalise
from ...suites.languages import COLLECTED_TESTS
from ...suites.tools import Tool, is_used, known_tools
from ...suites.tools.model import CHECKER_KINDS, Hardening, Hatch
from .hole import Hole


class Known(NamedTuple):
    """A `Hatch` as a rule for one gate."""

    rule: Rule
    topic: str
    blind: bool = False
    unless: tuple[str, ...] = ()


def all_tools() -> list[str]:
    return list(dict.fromkeys([*_hardened(), *local.tools()]))


def tools_of(hole: Hole) -> list[str]:
    text = hole.source.text
    return [
        name
        for name, tool in _hardened().items()
        if is_used(tool, text) or (tool.harden.used_by and re.search(tool.harden.used_by, text))
    ]


def runs_checker(hole: Hole) -> bool:
    """Whether the gate looks for far more than its claim's sample, as a linter does."""
    return any(_hardened()[name].kind in CHECKER_KINDS for name in tools_of(hole))


def known_rules(hole: Hole, tools: Collection[str]) -> Iterator[Known]:
    """Every rule that could matter to this gate, if it ran these tools."""
    yield from _marker_rules(hole, tools)
    places = _places(hole)
    for hatch in _hatches():
        fits = not hatch.tools or any(tool in tools for tool in hatch.tools)
        if not fits or (hatch.claims and hole.claim not in hatch.claims):
            continue
        fields: dict[str, Any] = {
            key: value if isinstance(value, str) else _filled(value, places)
            for key, value in hatch.rule.items()
        }
        if all(fields.values()):
            rule = Rule(hole.name(hatch.topic), title=hatch.title, **fields)
            yield Known(rule, hatch.topic, hatch.blind, hatch.unless)


def _marker_rules(hole: Hole, tools: Collection[str]) -> Iterator[Known]:
    names = [tool for tool in tools if tool in local.tools()]
    if hole.claim == TEST_ADEQUACY:
        # Coverage is often switched on in a runner's settings, where the command does not show it.
        names = list(filter(None, (tool.harden.coverage_markers for tool in _hardened().values())))
    where = (*hole.surface, *hole.tests) if hole.claim == TEST_INTEGRITY else hole.surface
    for name in names:
        rule = Rule(
            hole.name(f"{name}-markers"),
            title=f"No new marker turns {name} off",
            applies_to=where,
            no_new_suppressions=(name,),
        )
        yield Known(rule, "markers")


def _places(hole: Hole) -> dict[str, tuple[str, ...]]:
    options, baseline = hole.options, hole.lab.baseline
    usual = [glob for glob in COLLECTED_TESTS if any(map(matcher([glob]), baseline))]
    if not usual or any(_hardened()[name].harden.collects_any_name for name in tools_of(hole)):
        usual += hole.tests
    folders = [options.rules] if options.rules else [RULES_FOLDER, "runward/rules"]
    return {
        "<surface>": hole.surface,
        "<tests>": hole.tests,
        "<test-modules>": tuple(map(normalise, options.tests)) or tuple(usual),
        "<manifests>": tuple(map(normalise, options.manifests)) or _documents(hole.surface),
        "<rules>": tuple(posixpath.join(normalise(name).removesuffix("/**"), "*.md") for name in folders),
    }


def _documents(surface: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(glob for glob in surface if any(one.endswith((".md", "*")) for one in expand(glob)))


def _filled(globs: tuple[str, ...], places: dict[str, tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(one for glob in globs for one in places.get(glob, (glob,))))


@cache
def _hardened() -> dict[str, Tool]:
    """The tools with a `[harden]` section, by their names in rules."""
    tools = (tool for tool in known_tools().values() if tool.harden != Hardening())
    return {tool.harden.name or tool.name: tool for tool in tools}


@cache
def _hatches() -> list[Hatch]:
    shared = tomllib.loads((Path(__file__).parent / "data/hatches.toml").read_text("utf-8"))["hatch"]
    return [
        replace(hatch, tools=hatch.tools or (name,), topic=hatch.topic or f"{name}-settings")
        for name, tool in _hardened().items()
        for hatch in tool.harden.hatches
    ] + convert(shared, list[Hatch])
