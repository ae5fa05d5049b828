"""A CI file's YAML, with the line of each key. Every scalar stays text: `on` is a key and 3.10 a version."""

from typing import Any

import yaml
from yaml.composer import Composer

from ..files import MAX_CHARACTERS, Files
from ..reading import MAX_DEPTH

MAX_NODES = 200_000
"""With every alias written out. A few lines of nested aliases can stand for billions of nodes."""
_MAX_WRITTEN_OUT = 4 * MAX_CHARACTERS


class Table(dict[str, Any]):
    """A mapping that knows where it was written."""

    def __init__(self, file: str = "", line: int = 0) -> None:
        super().__init__()
        self.file, self.line = file, line
        self.places: dict[str, tuple[str, int]] = {}
        """The file and line of each key. They differ from the table's own where tables were merged."""

    def take(self, other: "Table", key: str, value: Any) -> None:
        self[key], self.places[key] = value, other.place(key)

    def place(self, key: str) -> tuple[str, int]:
        return self.places.get(key, (self.file, self.line))


class Scalar(str):
    file = ""
    line = 0
    is_plain = False
    """It has no quotes, so YAML may read it as a number, a boolean or null."""


class Reference(list[Any]):
    """GitLab's `!reference [job, key]`."""


def table(value: Any) -> Table:
    return value if isinstance(value, Table) else Table()


def read_table(files: Files, path: str) -> Table:
    """The last document of a file. One that cannot be parsed is reported in `files`, and counts as empty."""
    return (read_tables(files, path) or [Table(path)])[-1]


def read_tables(files: Files, path: str) -> list[Table]:
    text = files.text(path) if files.is_regular(path) else ""
    try:
        if len(text) > MAX_CHARACTERS:
            raise ValueError("it is too large")
        return parse_tables(text, path)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        files.problems[path] = " ".join(str(error).replace('in "<unicode string>", ', "").split())[:200]
        return []


def parse_tables(text: str, path: str) -> list[Table]:
    builder = _Builder(path)
    return [table(builder.build(node, 0)) for node in yaml.compose_all(text, _Loader)]


class _Loader(Composer, yaml.CBaseLoader):
    """The parser in C takes a tab after a value, as CI systems do. Its composer crashes on deep nesting."""

    def __init__(self, text: str) -> None:
        yaml.CBaseLoader.__init__(self, text)
        Composer.__init__(self)


class _Builder:
    def __init__(self, path: str) -> None:
        self._path, self._nodes, self._characters = path, 0, 0

    def build(self, node: yaml.Node, depth: int) -> Any:
        self._nodes += 1
        self._characters += len(node.value)
        if self._nodes > MAX_NODES or self._characters > _MAX_WRITTEN_OUT:
            raise ValueError("with its aliases written out, it is too large")
        if depth > MAX_DEPTH:
            raise ValueError(f"it is nested deeper than the limit of {MAX_DEPTH} levels")
        if isinstance(node, yaml.MappingNode):
            return self._table(node, depth)
        if isinstance(node, yaml.SequenceNode):
            items = [self.build(inner, depth + 1) for inner in node.value]
            return Reference(items) if node.tag == "!reference" else items
        made = Scalar(node.value)
        made.file, made.line = self._path, node.start_mark.line + 1
        made.is_plain = isinstance(node, yaml.ScalarNode) and not node.style
        return made

    def _table(self, node: yaml.MappingNode, depth: int) -> Table:
        made = Table(self._path, node.start_mark.line + 1)
        for key, inner in node.value:
            value = self.build(inner, depth + 1)
            if key.value == "<<":
                for other in map(table, value if isinstance(value, list) else [value]):
                    for name in [name for name in other if name not in made]:
                        made.take(other, name, other[name])
            elif isinstance(key.value, str):
                made[key.value], made.places[key.value] = value, (self._path, key.start_mark.line + 1)
        return made
