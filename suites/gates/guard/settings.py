"""`settings-loosened`: the settings that a tool would use before and after are compared, key by key."""

import fnmatch
import os
import posixpath
import re
import tomllib
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from .change import Change, Side, belongs_to_tests, language_of
from .commands import loosened_flags
from .documents import flatten, load
from .findings import Finding, found, quoted
from .patterns import first_named

_LEVELS = dict.fromkeys(("off", "0", "allow", "none", "false", "ignore"), 0)
_LEVELS |= dict.fromkeys(("warn", "1", "warning", "info", "information", "basic"), 1)
_LEVELS |= dict.fromkeys(("error", "2", "deny", "forbid", "true", "standard", "on"), 2) | {
    "strict": 3,
    "all": 4,
}
_TRUE = ("true", "yes", "on", "1")
# Where a project says which tools it uses.
_MANIFESTS = re.compile(
    r"(?:^|/)(?:pyproject\.toml|package\.json|tox\.ini|noxfile\.py|Makefile|justfile|setup\.(?:py|cfg)"
    r"|[^/]*requirements[^/]*\.(?:txt|in)|\.pre-commit-config\.ya?ml|\.gitlab-ci\.yml)$|^\.github/workflows/"
)
_SAMPLES = re.compile(r"(?:^|/)(?:fixtures?|__fixtures__|testdata|examples?|templates?|data)/")


class _Settings(NamedTuple):
    path: str
    values: dict[str, list[str]]
    spelling: dict[str, str]  # each key as the file has it


def check(change: Change) -> Iterator[Finding]:
    for tool in _table()["tool"]:
        scopes = {
            (folder, path if not tool.get("nested", True) else ""): path
            for path in change.own_paths()
            for place in tool["places"]
            if (folder := _folder_of(path, place)) is not None and not _SAMPLES.search(path)
        }
        for (folder, only), path in scopes.items():
            narrowed = tool | {"places": [posixpath.basename(only)]} if only else tool
            try:
                new = _in_force(change.after, narrowed, folder)
            except ValueError as error:
                if _parses(change.before, path):
                    yield found("unreadable", path, None, f"does not parse: {quoted(str(error))}")
                continue
            try:
                old = _in_force(change.before, narrowed, folder)
            except ValueError:
                continue
            if old and new and posixpath.dirname(new.path) != posixpath.dirname(old.path) == folder:
                old.values.pop("extends", None)  # the settings above now apply without being named
            if old != new and not _is_adopted_or_dropped(change, tool, folder, old, new):
                where = new.path if new and new.path in change.paths else path
                for key, message in _Comparison(change, tool, folder, old, new).loosened():
                    yield found("settings-loosened", where, _line(change.after.text(where), key), message)


@cache
def _table() -> dict[str, Any]:
    with open(os.path.join(os.path.dirname(__file__), "data/settings.toml"), "rb") as file:
        return tomllib.load(file)


def _folder_of(path: str, place: str) -> str | None:
    """The folder that `path` has settings for, if it is such a place."""
    name = place.partition("#")[0]
    folder, *rest = f"/{path}".rsplit("/", name.count("/") + 1)
    return folder[1:] if fnmatch.fnmatchcase("/".join(rest), name) else None


def _parses(side: Side, path: str) -> bool:
    try:
        load(path, side.text(path))
    except ValueError:
        return False
    return True


def _in_force(side: Side, tool: dict[str, Any], folder: str) -> _Settings | None:
    """The tool's settings for a folder: its own, or else those of the nearest folder above."""
    above = _in_force(side, tool, posixpath.dirname(folder)) if folder and tool["name"] != "cargo" else None
    for place in tool["places"]:
        name, _, table = place.partition("#")
        paths = [posixpath.join(folder, name)]
        if "*" in name:
            start = paths[0].partition("*")[0]
            paths = sorted(p for p in side.paths if p.startswith(start) and _folder_of(p, name) == folder)
        for path in filter(side.has, paths):
            if own := _read(path, side.text(path), table):
                inherits = above and {"", "extends", "root"} & own.values.keys()  # `extend`, `extends`
                return own._replace(values=_on_top_of(above.values, own)) if above and inherits else own
    return above


def _read(path: str, text: str, table: str) -> _Settings | None:
    flat, tables = flatten(load(path, text))
    inside = re.compile(re.escape(table) + ("" if table[-1:] in ":" else r"(?![^.-])")).match
    if table and not any(map(inside, tables)):
        return None
    settings = _Settings(path, {}, {})
    for key in filter(inside, flat):
        short, values = _common_name(key, table), flat[key]
        # In an INI file, a list is one text.
        is_text = len(values) == 1 and not re.search(r"\.(?:json|[cm]?[jt]s|ya?ml)$", path)
        if is_text and not short.endswith("addopts") and "(" not in values[0]:
            values = [item.strip() for item in re.split(r"[,\n]", values[0]) if item.strip()]
        settings.values.setdefault(short, []).extend(values)
        settings.spelling[short] = key
    return settings


def _common_name(key: str, table: str) -> str:
    """The name that a setting has whichever file it is in."""
    key = key[len(table) :] if table else re.sub(r"^(?:pytest|mypy|flake8|isort|bandit)\b", "", key)
    key = re.sub(r"^-(.*)\.(?=\w+$)", r"overrides.[\1].", key.lstrip("."))
    key = re.sub(r"^(?:ini_options|lint|test)\.(?!\[|requiredf|required-f)", "", key)
    return re.sub(r"(?:^|(?<=\.))extend(?!s)|[-_]", "", key.lower())


def _on_top_of(inherited: dict[str, list[str]], own: _Settings) -> dict[str, list[str]]:
    adding = [key for key in own.values if re.search(r"extend[-_]", own.spelling.get(key, ""))]
    return inherited | own.values | {key: inherited.get(key, []) + own.values[key] for key in adding}


def _is_adopted_or_dropped(
    change: Change, tool: dict[str, Any], folder: str, old: _Settings | None, new: _Settings | None
) -> bool:
    """A tool or package that is new may start with any settings. Dropping a tool is for `check-loosened`."""
    for side, settings in ((change.before, old), (change.after, new)):
        if folder and not any(path.startswith(f"{folder}/") for path in side.paths):
            return side is change.after or any(_is_package(path, folder) for path in change.paths)
        if settings is None:
            other = change.after if side is change.before else change.before
            name = re.compile(rf"\b{re.escape(tool['name'])}\b", re.I)
            if any(name.search(other.text(path)) for path in filter(_MANIFESTS.search, change.paths)):
                in_use = any(name.search(side.text(path)) for path in filter(_MANIFESTS.search, side.paths))
                return not in_use and (side is change.after or _is_named_elsewhere(change, name))
    return False


def _is_named_elsewhere(change: Change, name: re.Pattern[str]) -> bool:
    """Whether the change names a tool outside the header of its own settings."""
    texts = (change.after.text(path) for path in filter(_MANIFESTS.search, change.paths))
    return any(name.search(re.sub(r'(?m)^\[.*|"\w+": \{', "", text)) for text in texts)


def _is_package(path: str, folder: str) -> bool:
    return path in (f"{folder}/{name}" for name in ("package.json", "pyproject.toml", "Cargo.toml", "go.mod"))


class _Comparison:
    def __init__(
        self, change: Change, tool: dict[str, Any], folder: str, old: _Settings | None, new: _Settings | None
    ) -> None:
        self._change, self._tool, self._folder = change, tool, folder
        self._old, self._new = (
            _on_top_of(tool.get("defaults", {}), one or _Settings("", {}, {})) for one in (old, new)
        )
        self._written = new.values if new else {}
        self._spelling = (old.spelling if old else {}) | (new.spelling if new else {})

    def loosened(self) -> Iterator[tuple[str, str]]:
        """Each key that is looser, as its file spells it, and how."""
        for key in sorted(self._old.keys() | self._new.keys()):
            old, new = self._old.get(key), self._new.get(key)
            entry = key[: key.rfind("]") + 1]
            sides = [
                not entry or any(one.startswith(entry) for one in side) for side in (self._old, self._new)
            ]
            if old == new or not sides[1] or (self._tool.get("entries") and not sides[0]):
                continue
            if how := self._how(self._kind(key), key, old, new):
                spelled = self._spelling.get(key, key)
                yield spelled, f"{self._tool['name']}'s {quoted(spelled)} {how}"

    def _kind(self, key: str) -> str:
        for row in _table()["key"]:
            fits = self._tool["name"] in row.get("tools", [self._tool["name"]])
            if fits and re.search(rf"(?:^|\.)(?:{row['key']})$", key):
                return str(row["is"])
        return "free"

    def _how(self, kind: str, key: str, old: list[str] | None, new: list[str] | None) -> str:
        was, now = ((values or [""])[0].lower() for values in (old, new))
        gained = [item for item in new or () if item not in (old or ())]
        lost = [item for item in old or () if item not in (new or ())]
        became = f"is now {quoted(now)}" if new else "is gone"
        match kind:
            case "flags":
                were, are = (" ".join(values or ()).split() for values in (old, new))
                if self._is_strict():
                    were = [word for word in were if not word.startswith("--strict")]
                return loosened_flags(were, are)
            case "skips":
                paths = [path for path in self._files() if not self._names(old, path)]
                named = (
                    first_named(item, paths, self._folder) for item in gained if not item.startswith("!")
                )
                return next((f"now leaves out {path}" for path in named if path), "")
            case "covers" if new is not None:
                return self._uncovered(key, old, new)
            case "off":
                # A narrower exception replaces a wider one, and a new family of rules may have exceptions.
                wider = [*lost, *(set(self._new.get("select", ())) - set(self._old.get("select", ())))]
                gained = [item for item in gained if not item.startswith(tuple(wider)) and "ALL" not in wider]
                return f"gains {quoted(gained[0])}" if gained and gained != ["0"] else ""
            case "on":
                if key.endswith("filterwarnings") and (blanket := {"ignore", "default"} & {*gained}):
                    return f"gains {quoted(blanket.pop())}"
                # Staticcheck turns a check off by listing it with a minus sign.
                if turned_off := [item for item in gained if item.startswith("-")]:
                    return f"gains {quoted(turned_off[0])}"
                harmless = (*gained, "ignore", "default", "once", "-")
                lost = [item for item in lost if not item.startswith(harmless)]
                is_replaced = gained and (key.endswith(("extends", "checks")) or "ALL" in gained)
                return f"loses {quoted(lost[0])}" if lost and not is_replaced else ""
            case "lax" if now in _TRUE and was not in _TRUE:
                return became
            case "strict" if now not in _TRUE and (was in _TRUE or (not old and now in ("false", "no"))):
                implied = self._is_strict() or key.endswith(("enabled", "recommended"))
                return "" if implied and not new else became
            case "floor" | "ceiling" if (before := _number(was)) is not None:
                after = _number(now) if key in self._written else None
                if after is None:
                    return became if kind == "floor" else ""
                return (
                    f"goes from {was} to {now}"
                    if (after < before if kind == "floor" else after > before)
                    else ""
                )
            case "level":
                usual = _LEVELS[self._tool.get("usual-level", "warn")]
                return became if _LEVELS.get(now, usual) < _LEVELS.get(was, usual) else ""
        return ""

    def _is_strict(self) -> bool:
        """Whether the one switch that implies the tool's strict settings is on."""
        switches = (values for key, values in self._new.items() if key.rpartition(".")[2] == "strict")
        return any(value.lower() in _TRUE for values in switches for value in values)

    def _files(self) -> list[str]:
        """The files that a check could have a reason to read, the changed ones first."""
        change = self._change
        paths = [path for path in change.paths if change.after.has(path)] + sorted(change.after.paths)
        return [path for path in paths if language_of(path) or path.endswith((".sh", ".vue", ".svelte"))]

    def _names(self, entries: list[str] | None, path: str) -> bool:
        words = [word for entry in entries or () for word in ([entry] if "(" in entry else entry.split())]
        named = {
            word.startswith("!") for word in words if first_named(word.lstrip("!"), [path], self._folder)
        }
        return named == {False}

    def _uncovered(self, key: str, old: list[str] | None, new: list[str]) -> str:
        of_tests = self._tool.get("reads") == "tests" and "coverage" not in key
        paths = [path for path in self._files() if path.startswith(self._folder)]
        if old is not None:
            paths = [path for path in paths if self._names(old, path)]
        elif of_tests:
            paths = [
                path for path in paths if re.search(r"(?:^|/)test_[^/]*\.py$|[._](?:test|spec)\.\w+$", path)
            ]
            paths = [path for path in paths if path.endswith(".py") == (self._tool["name"] == "pytest")]
        else:
            paths = [path for path in paths if path in self._change.paths and not belongs_to_tests(path)]
            paths = [path for path in paths if self._tool.get("language") in (None, language_of(path))]
            paths = [path for path in paths if not re.search(r"config\.|rc\.|setup\.py|conf\.py", path)]
        return next((f"no longer covers {path}" for path in paths if not self._names(new, path)), "")


def _number(text: str) -> float | None:
    return float(digits[0]) if (digits := re.match(r"-?\d+(?:\.\d+)?", text)) else None


def _line(text: str, key: str) -> int | None:
    at = text.find(key.rpartition(".")[2])
    return text.count("\n", 0, at) + 1 if at >= 0 else None
