"""A CI file's YAML, with the line of each key. Every scalar stays text: `on` is a key and 3.10 a version."""

from typing import Any

import yaml

from ..errors import UserError
from ..files import MAX_CHARACTERS, Files
from ..reading import check_depth

MAX_NODES = 200_000
"""With every alias written out. A few lines of nested aliases can stand for billions of nodes."""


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
        check_depth(text, source=path)
        return parse_tables(text, path)
    except (ValueError, RecursionError, UserError, yaml.YAMLError) as error:
        files.problems[path] = " ".join(str(error).replace('in "<unicode string>", ', "").split())[:200]
        return []


def parse_tables(text: str, path: str) -> list[Table]:
    builder = _Builder(path)
    return [table(builder.build(node)) for node in yaml.compose_all(text, yaml.BaseLoader)]


class _Builder:
    def __init__(self, path: str) -> None:
        self._path, self._nodes = path, 0

    def build(self, node: yaml.Node) -> Any:
        self._nodes += 1
        if self._nodes > MAX_NODES:
            raise ValueError(f"with its aliases written out, it has over {MAX_NODES} parts")
        if isinstance(node, yaml.MappingNode):
            return self._table(node)
        if isinstance(node, yaml.SequenceNode):
            return (Reference if node.tag == "!reference" else list)(map(self.build, node.value))
        made = Scalar(node.value)
        made.file, made.line = self._path, node.start_mark.line + 1
        made.is_plain = isinstance(node, yaml.ScalarNode) and not node.style
        return made

    def _table(self, node: yaml.MappingNode) -> Table:
        made = Table(self._path, node.start_mark.line + 1)
        for key, inner in node.value:
            value = self.build(inner)
            if key.value == "<<":
                for other in map(table, value if isinstance(value, list) else [value]):
                    for name in [name for name in other if name not in made]:
                        made.take(other, name, other[name])
            elif isinstance(key.value, str):
                made[key.value], made.places[key.value] = value, (self._path, key.start_mark.line + 1)
        return made
