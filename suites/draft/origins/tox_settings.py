"""tox's settings, in INI or TOML, with their conditions, references and substitutions worked out."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

import bracex

from ...files import Files, as_list, as_table, as_text, as_words, join

MAX_DEPTH = 8
MAX_TEXT = 20_000
_CONDITION = re.compile(r"([\w!,.{}-]+):\s+(.*)")
_INNERMOST = re.compile(r"(?<!\\)\{([^{}]*)\}")
_CLONE = "\0"
# By their names with no underscores.
_PLACES = {
    **dict.fromkeys(("toxroot", "toxinidir"), _CLONE),
    **dict.fromkeys(("envpython", "basepython"), "python"),
    **dict.fromkeys(("tempdir", "toxworkdir", "workdir", "envlogdir", "envdir"), "/tmp"),
    "envtmpdir": "/tmp/tox",
    "/": "/",
    ":": ":",
}


class ToxFile:
    def __init__(self, files: Files, folder: str, named: str = "") -> None:
        self.origin, self.core, self.sections, self.is_ini = "", dict[str, Any](), dict[str, Any](), False
        for name in [named] if named else ["tox.ini", "setup.cfg", "pyproject.toml", "tox.toml"]:
            if not self.origin:
                self._read(files, join(folder, name))
        # An editable install leaves the package in the checkout, and not in site-packages.
        self.packages = _CLONE + "".join(f"/{one}" for one in [join(folder, "src")] if one in files.folders)
        self.base = as_table(self.sections.get("testenv") if self.is_ini else self.core.get("env_run_base"))
        self.named = as_table(self.core.get("env"))
        if self.is_ini:
            own = {key[8:]: table for key, table in self.sections.items() if key.startswith("testenv:")}
            self.named = {one: table for key, table in own.items() for one in spelled_out(key)}

    def _read(self, files: Files, path: str) -> None:
        data = files.data(path)
        if path.endswith("pyproject.toml"):
            data = as_table(as_table(data.get("tool")).get("tox"))
        legacy = as_text(data.get("legacy_tox_ini"))
        if legacy or not path.endswith(".toml"):
            data = files.embedded(path, legacy) if legacy else data
            if any(name.startswith("testenv") for name in data):
                self.origin, self.sections, self.is_ini = path, data, True
                self.core = as_table(data.get("tox", data.get("tox:tox")))
        elif data:
            self.origin, self.core = path, data

    def default_names(self) -> list[str]:
        listed = self.core.get("env_list", self.core.get("envlist"))
        return (spelled_out(listed) if isinstance(listed, str) else as_words(listed)) or ["py"]

    def all_names(self) -> list[str]:
        return list(dict.fromkeys([*self.default_names(), *self.named]))

    def labelled(self, label: str) -> list[str]:
        labels = self.core.get("labels")
        table = as_table(labels) or _pairs(as_text(labels).splitlines())
        own = (name for name in self.all_names() if label in Settings(self, name, {}, None).words("labels"))
        return [*spelled_out(",".join(as_list(table.get(label)))), *own]


class Settings:
    """One environment's. `posargs` is None if the command line has no `--`."""

    def __init__(self, tox: ToxFile, name: str, outer: Mapping[str, str], posargs: list[str] | None) -> None:
        self._tox, self._name, self._outer, self._posargs = tox, name, outer, posargs
        self._being_set: set[str] = set()

    def lines(self, *keys: str) -> list[str]:
        """The setting that has one of these names, line by line or item by item."""
        value = self._value(*keys)
        if self._tox.is_ini:
            lines = (self._filled(line).splitlines() for line in self._chosen(as_text(value)))
            return [_finished(line) for some in lines for line in some if line.strip()]
        return [_finished(str(item)) for item in self._items(value)]

    def words(self, *keys: str) -> list[str]:
        return [word for line in self.lines(*keys) for word in as_words(line)]

    def is_true(self, *keys: str) -> bool:
        return "true" in map(str.lower, self.lines(*keys))

    def commands(self, key: str) -> list[str]:
        if self._tox.is_ini:
            return self.lines(key)
        commands = (as_list(command) for command in self._items(self._value(key)))
        return [shlex.join(_finished(str(word)) for word in words if word != "") for words in commands]

    def variables(self) -> dict[str, str]:
        found = {name: self._variable(name, value, 0) for name, value in self._unfilled_variables().items()}
        return {k: _finished(v) for k, v in found.items() if k.isidentifier() and "{" not in v}

    def _value(self, *keys: str) -> Any:
        own = as_table(self._tox.named.get(self._name))
        bases = [self._tox.sections.get(name) for name in as_words(own.get("base"))]
        tables = [own, *map(as_table, bases), self._tox.base]
        return next((table[key] for table in tables for key in keys if key in table), None)

    def _unfilled_variables(self) -> dict[str, Any]:
        value = self._value("set_env", "setenv")
        if not self._tox.is_ini:
            tables = (
                self._referred(one) if "replace" in one else one for one in map(as_table, as_list(value))
            )
            return {name: one for table in tables for name, one in as_table(table).items()}
        lines = self._chosen(as_text(value))
        filled = (self._filled(line, MAX_DEPTH - 2) if line.startswith("{[") else line for line in lines)
        return _pairs("\n".join(filled).splitlines())

    def _variable(self, name: str, value: Any, depth: int) -> str:
        self._being_set.add(name)
        text = " ".join(map(str, self._items(value, depth)))
        self._being_set.discard(name)
        return text

    def _chosen(self, text: str) -> list[str]:
        """The lines of an INI setting that hold for this environment."""
        lines = []
        for line in map(str.strip, re.sub(r" *\\\n\s*", " ", text).splitlines()):
            conditional = _CONDITION.fullmatch(line)
            if line and (not conditional or has_factors(self._name, conditional[1])):
                lines.append(re.sub(r"\s+#.*", "", conditional[2] if conditional else line))
        return lines

    def _items(self, value: Any, depth: int = 0) -> list[Any]:
        """A TOML value as a list, with each `{replace = …}` worked out."""
        found: list[Any] = []
        for item in as_list(value) if depth < MAX_DEPTH else ():
            if isinstance(item, dict):
                found += self._replacement(item, depth + 1)
            elif isinstance(item, list):
                found.append(self._items(item, depth + 1))
            elif re.fullmatch(r"\{posargs(?::.*)?\}", as_text(item)) and self._posargs:
                found += self._posargs
            else:
                found.append(self._filled(item, depth) if isinstance(item, str) else item)
        return found[:MAX_TEXT]

    def _replacement(self, table: dict[str, Any], depth: int) -> list[Any]:
        kind, default = table.get("replace"), table.get("default")
        if kind == "posargs" and self._posargs is not None:
            is_command = any(isinstance(one, list) for one in as_list(default))
            return [self._posargs] * bool(self._posargs) if is_command else list(self._posargs)
        if kind == "env" and (value := self._from_environment(as_text(table.get("name")), depth)) is not None:
            return [value]
        return self._items(self._referred(table) if kind == "ref" else default, depth)

    def _referred(self, table: dict[str, Any]) -> Any:
        if "env" in table:
            return Settings(self._tox, as_text(table["env"]), {}, None)._value(as_text(table.get("key")))
        value: Any = self._tox.core
        path = as_words(table.get("of"))
        for key in path[2:] if path[:2] == ["tool", "tox"] else path:
            value = as_table(value).get(key)
        return value

    def _from_environment(self, name: str, depth: int) -> str | None:
        own = self._unfilled_variables().get(name) if depth < MAX_DEPTH else None
        # A variable that is set from its own name takes the value that tox was started with.
        if own is None or name in self._being_set:
            return self._outer.get(name)
        return self._variable(name, own, depth + 1)

    def _filled(self, text: str, depth: int = 0) -> str:
        text = re.sub(r"\{env_?bin_?dir\}(?:/|\{/\})", "", text)
        text = re.sub(r"(?<!\S)\[\](?!\S)", "{posargs}", text) if self._tox.is_ini else text
        for _ in range(MAX_DEPTH - depth):
            before, text = text, _INNERMOST.sub(lambda found: self._meaning(found, depth), text)[:MAX_TEXT]
            if text == before:
                break
        return text

    def _meaning(self, found: re.Match[str], depth: int) -> str:
        kind, _, rest = found[1].partition(":")
        if reference := re.fullmatch(r"\[([^]]+)\](\w+)", found[1]):
            section = self._tox.sections.get(reference[1]) or self._tox.named.get(reference[1][8:])
            return "\n".join(self._chosen(as_text(as_table(section).get(reference[2]))))
        if kind == "posargs":
            return rest if self._posargs is None else shlex.join(self._posargs)
        if kind == "env":
            name, _, default = rest.partition(":")
            value = self._from_environment(name, depth + 1)
            return default if value is None else value
        if kind == "tty":
            return rest.partition(":")[2]
        places = _PLACES | {"envname": self._name, "envsitepackagesdir": self._tox.packages}
        return places.get(found[1].replace("_", ""), found[0])


def spelled_out(text: str) -> list[str]:
    """The names in a list such as `py3{9-11}, lint`."""
    text = re.sub(r"(?<=[{,])(\d+)-(\d+)(?=[,}])", r"{\1..\2}", re.sub(r"#.*", "", text))
    words = re.findall(r"(?:[^\s,{]|\{(?:[^{}]|\{[^}]*\})*\})+", text)
    try:
        spelled = [str(one) for word in words for one in bracex.expand(word.replace(" ", ""), limit=200)]
    except bracex.ExpansionLimitException:
        return []
    return [re.sub(r"[{}]", "", name) for name in spelled]


def has_factors(name: str, condition: str) -> bool:
    factors = name.split("-")
    return any(
        all((part.lstrip("!") in factors) != part.startswith("!") for part in option.split("-"))
        for option in spelled_out(condition)
    )


def _pairs(lines: list[str]) -> dict[str, Any]:
    return {name.strip(): value.strip() for name, _, value in (line.partition("=") for line in lines)}


def _finished(text: str) -> str:
    return re.sub(r"\\([{}])", r"\1", text).replace(_CLONE, "{{clone}}").strip()
