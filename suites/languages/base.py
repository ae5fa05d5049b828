"""What a language provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, Literal

from .runner import Runner

if TYPE_CHECKING:
    from tree_sitter import Node

Snippet = Literal["empty script", "exit statement"]


class Language(ABC):
    name: str
    suffixes: tuple[str, ...]
    declarations: tuple[str, ...] = ()
    """Endings of files that only declare types, and so hold no code."""
    collected_tests: tuple[str, ...]
    """Globs of the files that its runners collect by default."""
    test_support: tuple[str, ...]
    """Globs of the files, collected or not, that belong to the tests even outside a test folder."""
    runners: tuple[Runner, ...]
    snippets: ClassVar[Mapping[Snippet, str]]

    @abstractmethod
    def grammar(self, path: str) -> object:
        """The tree-sitter grammar for this file. Import it here, since that is slow."""

    def parse(self, path: str, data: bytes) -> "Node | None":
        """The file's syntax tree, or None if it has a syntax error."""
        import tree_sitter

        root = tree_sitter.Parser(tree_sitter.Language(self.grammar(path))).parse(data).root_node
        return None if root.has_error else root

    def snippet(self, kind: Snippet, **words: object) -> str | None:
        return self.snippets[kind].format(**words) if kind in self.snippets else None
