"""Whether a test command enforces a coverage floor, and on which files. Merely measuring asserts nothing."""

import re
import shlex
from collections.abc import Sequence
from typing import Any, Literal

from ..files import Files, as_list, as_text, as_words, relative
from ..shell.syntax import simple_commands
from ..tools import known_tools
from .tools import Check

_STRING_OR_COMMENT = re.compile(r"""("[^"\n]*"|'[^'\n]*')|//[^\n]*|/\*.*?\*/""", re.S)


def coverage_pattern(key: str, language: str | None = None) -> re.Pattern[str]:
    """What any tool, or any tool of one language, has for this key of its `[coverage]`."""
    tools = (tool for tool in known_tools().values() if language in (None, tool.language))
    return re.compile("|".join(filter(None, (getattr(tool.coverage, key) for tool in tools))) or "(?!)")


class CoverageSettings:
    """The settings, in a test command's folder, of the coverage tools for its language."""

    def __init__(self, tests: Check, files: Files) -> None:
        self._language, self._folder, self._files = tests.tool.language, tests.folder, files
        self._tools = [tool.coverage for tool in known_tools().values() if tool.language == self._language]
        names = coverage_pattern("files", self._language)
        texts = (files.text(path) for path in files.paths if names.fullmatch(relative(path, tests.folder)))
        # Comments go, because a generated settings file may list every option in one.
        self.text = "\n".join(_STRING_OR_COMMENT.sub(lambda found: found[1] or "", text) for text in texts)

    def set_a_floor_for(self, command: str) -> bool:
        def has(key: str, text: str) -> bool:
            return coverage_pattern(key, self._language).search(text) is not None

        has_floor = any(re.match("[1-9]", str(value)) for value in self.values("floor"))
        is_on = has("on_flag", command) or has("on_text", self.text)
        return is_on and (has_floor or has("floor_text", self.text))

    def values(self, what: Literal["floor", "include", "omit"]) -> list[Any]:
        """As they are written, and then as the plugins that are listed set them."""
        listed = {name for value in self._written("plugins") for name in as_words(value)}
        plugins = (sets for tool in self._tools for name, sets in tool.plugins.items() if name in listed)
        return self._written(what) + [value for sets in plugins for key, value in sets.items() if key == what]

    def _written(self, what: Literal["floor", "include", "omit", "plugins"]) -> list[Any]:
        return [
            self._files.setting(self._folder, place.format(key))
            for tool in self._tools
            for place in tool.places
            for key in tool.keys.get(what, ())
        ]

    def listed(self, what: Literal["include", "omit", "omit-folders"]) -> list[str]:
        """The globs in the text, where they are a literal list."""
        return [
            word.replace(tool.root, "", 1)
            for tool in self._tools
            if what in tool.lists
            for items in re.findall(rf"""{tool.lists[what]}["']?\s*:\s*\[([^]]*)\]""", self.text)[:1]
            for word in re.findall(r"""["']([^"']+)["']""", items)
        ]


def filtered_out(tests: Check, command: Sequence[str]) -> list[str]:
    """Globs of the files whose lines a floor's script drops from the coverage data."""
    filters = coverage_pattern("omit_text", tests.tool.language).findall(shlex.join(command))
    parts = (part for one in filters for part in re.split(r"\\?\|", one.strip("\"'")))
    return [f"*{name}*" for part in parts if (name := re.sub(r"[\\^$():]", "", part).replace(".*", "*"))]


def scripted_floor(tests: Check, text: str) -> list[str]:
    """If the shell `text` itself compares the total with a floor, its words."""
    has_floor = coverage_pattern("floor_script", tests.tool.language).search(text)
    return [word for words in simple_commands(text) for word in words] if has_floor else []


def coverage_floor(tests: Check, text: str, files: Files) -> list[str]:
    """If the shell `text` enforces a floor, its words, with the options that settings add to them."""
    if scripted := scripted_floor(tests, text):
        return scripted
    program, floor_flag = coverage_pattern("program"), coverage_pattern("floor_flag")
    commands = (words for words in simple_commands(text) if program.search(" ".join(words[:4])))
    text = "\n".join(shlex.join(words) for words in commands if words[0] != "echo")
    if coverage_pattern("off_flag").search(text) and not floor_flag.search(text):
        return []
    for place in tests.tool.coverage.options:
        options = as_list(files.setting(tests.folder, place))
        text += "\n" + " ".join(map(as_text, options)) if options else ""
    if floor_flag.search(text) or CoverageSettings(tests, files).set_a_floor_for(text):
        return [word for words in simple_commands(text) for word in words]
    return []
