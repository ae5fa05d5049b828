"""Files that are made from others, and must be kept current: lock files, migrations and generated code."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .. import claims
from ..files import Files, is_under, join, parents
from ..model import Options
from ..pipelines.model import Step
from ..shell.programs import pattern
from ..shell.sources import source_of
from ..tools import known_tools
from ..tools.model import Install
from .greps import from_program
from .guesses import Guess, named_places
from .layout import is_test, source_roots
from .surfaces import escaped, globs_for, guarded, resolve
from .tools import commands_in

_COMPARES = re.compile(
    r"\bgit\b[^\n|;&]* (?:diff(?:-index|-files)?|status)\b(?![^\n]*(?:origin/|\.\.|\{\{|HEAD[~^]))"
)
_HAS_A_BASE = re.compile(r"origin/|\{\{baseline|HEAD[~^]|\.\.|\$|^(?:main|master)$")
# Runners whose commands are in a file that a step's source may not show.
_SETTINGS = (
    (r"pre-commit|prek", ".pre-commit-config.yaml"),
    *((r"\btox\b", name) for name in ("tox.ini", "tox.toml", "pyproject.toml")),
    (r"\bnox\b", "noxfile.py"),
)


def stale_locks(steps: Sequence[Step], files: Files) -> Iterator[tuple[str, Step, Guess]]:
    """For each lock file that CI installs from and never checks: a name, a stand-in step and its claim."""
    steps = [step for step in steps if step.in_ci]
    for tool in known_tools().values():
        install = tool.strict.install
        if not (install and any(path.rpartition("/")[2] == install.lock for path in files.paths)):
            continue
        if _is_checked(install, steps, files):
            continue
        found: dict[str, tuple[Step, str]] = {}
        for step in steps:
            for words, folder in commands_in(step, files) if not step.advisory and not step.idle else ():
                command = re.sub(r"^(?:\w+=\S* )*(?:python[\d.]* -m )?", "", " ".join(words))
                if re.search(install.lenient, command) and files.is_regular(join(folder, install.lock)):
                    found.setdefault(folder, (step, command))
        for folder, (step, command) in found.items():
            fix = f"`{command}` ({step.origin}) passes when {install.lock} is out of date. {install.cure}"
            options = Options(run=tuple(install.check.split()), fix=fix)
            guess = Guess(
                claims.DERIVED_FILE, (escaped(join(folder, install.manifest)),), options, True, command
            )
            stand_in = replace(step, script=install.offline, folder=folder, env=(), obstacle="", services=())
            yield tool.name, stand_in, guess


def _is_checked(install: Install, steps: Sequence[Step], files: Files) -> bool:
    """Whether anything in CI may notice the stale lock file. In doubt, it does."""
    for step in steps:
        text = source_of(step.argv, step.folder, files).text
        variables = re.findall(r"\b[A-Z]+_[A-Z_]+\b", files.text(step.origin))
        said = [text, step.uses, *variables, *(name for name, _ in step.inputs)]
        said += [files.text(path) for runner, path in _SETTINGS if re.search(runner, text + step.uses)]
        if not step.idle and (re.search(install.strict, "\n".join(said)) or _COMPARES.search(text)):
            return True
    return False


def own_check(step: Step, others: Sequence[Step], files: Files) -> Guess | None:
    """A step that relies on a generator's outputs, where the generator has a check of its own."""
    for tool in known_tools().values():
        generator = tool.strict.generator
        if not (generator and step.in_ci and (outputs := guarded([generator.outputs], files))):
            continue
        commands = (
            " ".join(from_program(w)) for w, folder in commands_in(step, files) if folder == step.folder
        )
        if not (call := next(filter(None, (re.search(generator.lenient, one) for one in commands)), None)):
            continue
        is_strict = re.search(generator.strict, source_of(step.argv, step.folder, files).text)
        elsewhere = [source_of(one.argv, one.folder, files).text for one in others]
        elsewhere += [files.text(p) for p in files.paths if p.endswith((".yml", ".yaml")) or is_test(p)]
        if not is_strict and any(re.search(generator.strict, text) for text in elsewhere):
            continue
        check = call.expand(generator.check)
        fix = f"Nothing in {step.origin} checks that the generated files are current. Add the step `{check}`."
        homes = {parents(path)[-2] for path in outputs if path.count("/") > 1}
        inputs = [
            p for p in guarded([one.files for one in tool.strict.stalings], files) if homes & set(parents(p))
        ]
        options = Options(run=replace(step, script=check).argv, fix="" if is_strict else fix)
        return Guess(claims.DERIVED_FILE, tuple(map(escaped, inputs[:200])), options, evident=True)
    return None


def generated(step: Step, files: Files) -> Guess | None:
    """A generator, and then git's word that nothing changed. The twin also counts the files that are new."""
    commands = [words for command, _ in commands_in(step, files) if (words := from_program(command))]
    text = source_of(step.argv, step.folder, files).text
    compares = [words for words in commands if words[0] == "git" and _COMPARES.search(" ".join(words))]
    working = [w for w in commands if w[0] not in ("git", "[", "[[", "test", "exit", "grep", "wc")]
    if not any(not pattern("checks-nothing").match(" ".join(words)) for words in working):
        return None
    can_fail = re.search(r"--exit-code|--quiet|\bexit +[1-9]|\btest -z", text) or commands[-1][:2] == [
        "git",
        "diff",
    ]
    if not (_COMPARES.search(text) and can_fail) or any(
        _HAS_A_BASE.search(w) for words in compares for w in words
    ):
        return None
    outputs = resolve((word for words in compares for word in words[2:]), step.folder, files)
    named = [place for place in named_places(step, files) if not any(is_under(place, one) for one in outputs)]
    surface = globs_for(named or source_roots(files, step.folder, "") or outputs, (), files)
    specs = shlex.join([f":/{place}" for place in outputs] or ["."])
    status = f"""test -z "$(git status --porcelain -- {specs} ':!*.pyc')\""""
    fix = (
        "Fail on any change that the generator makes. `git diff` leaves out new files, and passes without"
        f' `--exit-code`. In {step.origin}, end the step with `test -z "$(git status --porcelain)"`.'
    )
    options = Options(run=replace(step, script=f"(\n{step.script}\n)\n{status}").argv, fix=fix)
    return Guess(claims.DERIVED_FILE, surface, options, evident=True) if surface else None
