"""JavaScript's imports, in every spelling. A relative one is named by its path from the repository's top."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator

from ..base import Language
from ..imports import ImportForm
from ..nodes import text_of

_ENDING = re.compile(r"\.[cm]?[jt]sx?$")
_FOR_TYPES = re.compile(r"(?:import|export)(?:\s+type\s+(?!from\b)|\s*\{(?:\s*type\s+\w[^,}]*,?)+\s*\})")


class JavaScriptImports:
    package_marker = ""

    def __init__(self, language: Language) -> None:
        self._language = language

    def found(self, path: str, data: bytes, exists: Callable[[str], bool]) -> Iterator[tuple[str, int]]:
        for node in self._language.nodes(path, data):
            source = None
            if node.type in ("import_statement", "export_statement", "import_require_clause"):
                source = None if _FOR_TYPES.match(text_of(node)) else node.child_by_field_name("source")
            elif node.type == "call_expression" and text_of(node.children[0]) in ("import", "require"):
                is_type = node.parent and node.parent.type == "type_query"
                source = None if is_type else next(iter(node.children[-1].named_children), None)
            if source and source.type in ("string", "template_string"):
                name = text_of(source)[1:-1]
                if name.startswith("."):
                    name = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
                yield name, source.start_point.row + 1

    def is_within(self, name: str, module: str) -> bool:
        return any(f"{one}/".startswith(f"{module}/") for one in (name, _ENDING.sub("", name)))

    def spelled(
        self, form: ImportForm, path: str, data: bytes, module: str, paths: Collection[str]
    ) -> list[str]:
        is_module = bool(
            re.search(rb"(?m)^(?:import|export) ", data) or re.search(r"\.(?:mjs|m?tsx?)$", path)
        )
        quote = "'" if data.count(b"'") > data.count(b'"') else '"'
        end = "" if data.strip() and b";\n" not in data else ";"
        usual = "import * as restricted from {}" if is_module else "require({})"
        ways = self._ways_to(path, data, module, paths)
        first = f"{quote}{ways[0] if ways else module}{quote}"
        match form:
            case "plain":
                codes = [usual.format(first)]
            case "relative":
                codes = [usual.format(f"{quote}{way}{quote}") for way in ways]
            case "other":
                codes = [f"import {first}", f"export * from {first}"] if is_module else []
                other = first.replace(quote, '"' if quote == "'" else "'")
                codes += [f"void import({first})", usual.format(other)]
            case "computed":
                codes = [f"void import(`{first[1:-1]}`)"]
            case _:
                codes = []
        return [code + end for code in codes]

    def module_at(self, folder: str, paths: Collection[str]) -> str:
        return folder

    def _ways_to(self, path: str, data: bytes, module: str, paths: Collection[str]) -> list[str]:
        """Relative names of a file of the module, the shortest first. None, if the repository lacks it."""
        inside = [one for one in paths if _ENDING.search(one) and self.is_within(one, module)]
        if not inside:
            return []
        entry = min(inside, key=lambda one: (one.count("/"), "/index." not in one, len(one), one))
        if re.search(r"\.tsx?$", entry):
            entry = _ENDING.sub(".js" if re.search(rb"""\.js["']""", data) else "", entry)
        folder = posixpath.dirname(path) or "."
        direct = posixpath.relpath(entry, folder)
        direct = direct if direct.startswith(".") else f"./{direct}"
        from_the_top = "../" * (folder.count("/") + 1) + entry if folder != "." else direct
        return list(dict.fromkeys([direct, from_the_top]))
