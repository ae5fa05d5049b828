"""Python, JavaScript and TypeScript, as a real parser sees them."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal

from .filetypes import suffix

if TYPE_CHECKING:
    from tree_sitter import Language, Node

Family = Literal["python", "js"]
_GRAMMARS = {
    ".py": "python",
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
}


def family(path: str) -> Family | None:
    grammar = None if path.endswith(".d.ts") else _GRAMMARS.get(suffix(path))
    return None if grammar is None else "python" if grammar == "python" else "js"


def parse(path: str, data: bytes) -> "Node | None":
    """The file's syntax tree, or None for another language or a syntax error."""
    if family(path) is None:
        return None
    from tree_sitter import Parser

    root = Parser(_language(_GRAMMARS[suffix(path)])).parse(data).root_node
    return None if root.has_error else root


def descendants(node: "Node") -> Iterator["Node"]:
    """`node` and everything below it, in source order."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.children)


def ancestors(node: "Node") -> Iterator["Node"]:
    while node.parent is not None:
        node = node.parent
        yield node


@cache
def _language(grammar: str) -> "Language":
    from tree_sitter import Language

    if grammar == "python":
        import tree_sitter_python

        return Language(tree_sitter_python.language())
    if grammar == "javascript":
        import tree_sitter_javascript

        return Language(tree_sitter_javascript.language())
    import tree_sitter_typescript as typescript

    return Language(typescript.language_tsx() if grammar == "tsx" else typescript.language_typescript())
