"""The hooks of a pre-commit configuration, as calls of the tools behind them."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...colours import without_colours
from ...files import Files, as_list, as_table, as_text, as_words
from ...pipelines.model import Step
from ...shell.syntax import words_of
from ...tools import known_tools
from ..tools import Check, recognise

CONFIG = ".pre-commit-config.yaml"
HOSTED = "pre-commit.ci"
EVERY_FILE = ("pre-commit", "run", "--all-files")


def runs_hooks(check: Check) -> bool:
    return check.tool.name == EVERY_FILE[0]


def _hooks_run(files: Files, arguments: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    config = files.data(CONFIG)
    hooks = [
        as_table(h) for repo in as_list(config.get("repos")) for h in as_list(as_table(repo).get("hooks"))
    ]
    chosen = [hook for hook in hooks if hook.get("id") in arguments]
    for hook in chosen or hooks:
        stages = as_list(hook.get("stages", config.get("default_stages", "commit")))
        if any(stage in ("commit", "pre-commit", *arguments) for stage in stages):
            yield hook


def hook_ids(files: Files, arguments: tuple[str, ...]) -> set[str]:
    """Every hook that `pre-commit` runs with these arguments, whether or not its tool is known."""
    return {as_text(hook.get("id")) for hook in _hooks_run(files, arguments)}


def skipped_hooks(step: Step) -> set[str]:
    lists = [dict(step.env).get("SKIP", ""), *re.findall(r"""\bSKIP=["']?([\w,.-]+)""", step.script)]
    return {name.strip() for one in lists for name in one.split(",")}


def hook_checks(files: Files, arguments: tuple[str, ...] = ()) -> Iterator[Check]:
    """The known tools that `pre-commit` runs, given these arguments."""
    config = files.data(CONFIG)
    for hook in _hooks_run(files, arguments):
        name = as_text(hook.get("id"))
        entry = recognise(words_of(as_text(hook.get("entry"))), ".")
        by_id = next((tool for tool in known_tools().values() if name in tool.draft.hooks), None)
        if tool := entry.tool if entry else by_id:
            only, never = (
                tuple(filter(None, (as_text(holder.get(key)) for holder in (config, hook))))
                for key in ("files", "exclude")
            )
            given = (*(entry.arguments if entry else ()), *map(as_text, as_list(hook.get("args"))))
            yield Check(tool, (*EVERY_FILE, name), given, ".", only, never, is_hook=True)


def with_one_hook(argv: tuple[str, ...], hook: str) -> tuple[str, ...]:
    """The command for only that hook, if it is a plain call of the runner. Otherwise it stays whole."""
    words = [word for word in argv if not re.fullmatch(r"env|\w+=.*", word)]
    is_plain = words[1:2] == ["run"] and all(word.startswith("-") for word in words[2:])
    return (*argv, hook) if hook and is_plain else argv


def hook_of(check: Check) -> str:
    return check.words[-1] if check.is_hook else ""


def failed_hooks(output: str) -> dict[str, str]:
    """What each hook that failed has printed, by its id. Nothing, unless another hook passed."""
    output = without_colours(output)
    failed = re.findall(
        r"\.Failed\n- hook id: (\S+)\n((?:(?!.*\.{3}.*(?:Passed|Failed|Skipped)$).*\n)*)", output, re.M
    )
    return {name: said[:2000] for name, said in failed} if re.search(r"\.Passed$", output, re.M) else {}


def skipping(step: Step, hooks: list[str]) -> Step:
    env = dict(step.env)
    return replace(
        step, env=tuple((env | {"SKIP": ",".join(filter(None, [env.get("SKIP"), *hooks]))}).items())
    )


def hosted_steps(files: Files) -> Iterator[Step]:
    """pre-commit.ci runs the hooks on every pull request, although no workflow names it."""
    settings = files.data(CONFIG)
    readmes = (path for path in files.paths if re.fullmatch(r"(?:\.github/)?readme[.\w]*", path, re.I))
    if "ci" in settings or (settings and any("results.pre-commit.ci" in files.text(one) for one in readmes)):
        step = Step(shlex.join(EVERY_FILE), CONFIG, system=HOSTED)
        skipped = as_words(as_table(settings.get("ci")).get("skip"))
        yield skipping(step, skipped) if skipped else step


def pre_commit_steps(files: Files) -> Iterator[Step]:
    if files.data(CONFIG):
        yield Step(shlex.join(EVERY_FILE), CONFIG)
