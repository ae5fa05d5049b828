"""The commands of tox's environments. tox itself would have to install them, which takes a network."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import bracex

from ...files import Files, as_list, as_table, as_text, as_words, join
from ...pipelines.model import BASH, Step
from ...shell.syntax import words_of

_IGNORED = "tox ignores its outcome, so it cannot fail the build"
_FACTORS = re.compile(r"([\w!,.{}-]+):\s+(.*)")
_PLACES = {
    r"tox_?root|toxinidir": "{{clone}}",
    r"env_?python": "python",
    r"env_?tmp_?dir": "/tmp/tox",
    r"temp_dir|toxworkdir|work_dir|env_?log_?dir": "/tmp",
    r"/": "/",
    r":": ":",
}


def tox_steps(files: Files) -> Iterator[Step]:
    yield from expand_tox(Step("tox", _Config(files, ".").origin, job="tox"), files) or ()


def expand_tox(step: Step, files: Files) -> list[Step] | None:
    """The commands behind a step that is one call of tox, or None if it is something else."""
    call = re.fullmatch(r"(?:python[\d.]* -\w*m )?tox\b([^|&;\n]*)", step.script)
    config = _Config(files, step.folder)
    if not call or not config.origin:
        return None
    words = words_of(call[1])
    given = shlex.join(words[words.index("--") + 1 :]) if "--" in words else ""
    named = re.findall(r"(?<!\S)-e[ =]?(\S+)", " ".join(words)) or [dict(step.env).get("TOXENV", "")]
    names = [name for word in named for name in as_words(word)] or config.default_names()
    found: dict[tuple[str, str, str], Step] = {}
    for name in names:
        env = tuple(pair for pair in step.env if pair[0] != "TOXENV") + config.variables(name)
        ignored = not step.obstacle and config.ignores_outcome(name)
        obstacle = _IGNORED if ignored else step.obstacle
        folder = join(step.folder, config.folder(name))
        base = replace(step, title=name, shell=BASH, env=env, folder=folder, obstacle=obstacle)
        base = replace(base, advisory=ignored or step.advisory)
        for command in config.commands(name):
            script = _substituted(command, given)
            if not script.startswith("-"):
                found.setdefault((script, folder, obstacle), replace(base, script=script))
    return list(found.values())


class _Config:
    def __init__(self, files: Files, folder: str) -> None:
        ini = files.data(join(folder, "tox.ini"))
        toml = files.data(join(folder, "tox.toml"))
        inline = as_table(files.setting(folder, "pyproject.toml tool tox"))
        is_ini = any(name.startswith("testenv") for name in ini)
        self.origin = "tox.ini" if is_ini else "tox.toml" if toml else "pyproject.toml" if inline else ""
        self._core = as_table(ini.get("tox")) if is_ini else toml or inline
        self._base = as_table(ini.get("testenv") if is_ini else self._core.get("env_run_base"))
        self._named = as_table(self._core.get("env"))
        if is_ini:
            sections = {name[8:]: table for name, table in ini.items() if name.startswith("testenv:")}
            self._named = {one: table for name, table in sections.items() for one in _names(name)}

    def default_names(self) -> list[str]:
        listed = self._core.get("env_list", self._core.get("envlist"))
        names = _names(listed) if isinstance(listed, str) else as_words(listed)
        return names or ["py"]

    def commands(self, name: str) -> list[str]:
        value = self._value(name, "commands")
        if isinstance(value, str):
            return _lines(value, name)
        return [" ".join(map(_word, as_list(command))) for command in as_list(value)]

    def ignores_outcome(self, name: str) -> bool:
        return "true" in map(str.lower, _lines(str(self._value(name, "ignore_outcome")), name))

    def folder(self, name: str) -> str:
        lines = _lines(as_text(self._value(name, "change_dir") or self._value(name, "changedir")), name)
        folder = _substituted(lines[-1], "").replace("{{clone}}", ".") if lines else "."
        # Projects change to a temporary folder only to keep the checkout off sys.path. Stay at the top.
        return "." if folder.startswith(("/", "{")) else folder

    def variables(self, name: str) -> tuple[tuple[str, str], ...]:
        value = self._value(name, "set_env") or self._value(name, "setenv")
        rows = [line.partition("=")[::2] for line in _lines(as_text(value), name)] or as_table(value).items()
        pairs = ((key.strip(), _substituted(as_text(text), "")) for key, text in rows)
        return tuple((k, v) for k, v in pairs if k.isidentifier() and "{" not in v.replace("{{clone}}", ""))

    def _value(self, name: str, key: str) -> Any:
        return as_table(self._named.get(name)).get(key, self._base.get(key))


def _names(text: str) -> list[str]:
    words = re.findall(r"(?:[^\s,{]|\{[^}]*\})+", re.sub(r"#.*", "", text))
    try:
        spelled = [str(one) for word in words for one in bracex.expand(word.replace(" ", ""), limit=200)]
    except bracex.ExpansionLimitException:
        return []
    return [re.sub(r"[{}]", "", name) for name in spelled]


def _lines(text: str, name: str) -> list[str]:
    """The lines of a setting that hold for the environment `name`."""

    def holds(condition: str) -> bool:
        factors = name.split("-")
        return any(
            all((part.lstrip("!") in factors) != part.startswith("!") for part in option.split("-"))
            for option in _names(condition)
        )

    lines = []
    for line in re.sub(r" *\\\n\s*", " ", text).splitlines():
        conditional = _FACTORS.fullmatch(line.strip())
        if line.strip() and (not conditional or holds(conditional[1])):
            lines.append(conditional[2] if conditional else line.strip())
    return lines


def _word(word: Any) -> str:
    if isinstance(word, str):
        return word if "{" in word else shlex.quote(word)
    return "{posargs:" + " ".join(map(_word, as_words(as_table(word).get("default")))) + "}"


def _substituted(text: str, posargs: str) -> str:
    text = re.sub(r"\{env_?bin_?dir\}(?:/|\{/\})", "", text)
    for name, value in _PLACES.items():
        text = re.sub(rf"\{{(?:{name})\}}", value.replace("{{clone}}", "\0"), text)
    text = re.sub(r"\{(?:env:\w+|tty:[^:{}]*)(?::([^{}]*))?\}", lambda found: found[1] or "", text)
    text = re.sub(r"\{posargs(?::([^{}]*))?\}|\[\]", lambda found: posargs or found[1] or "", text)
    return text.replace("\0", "{{clone}}").strip()
