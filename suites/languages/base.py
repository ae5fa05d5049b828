"""What a language provides. Where it leaves a default, the operators that need that part decline."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from .nodes import descendants
from .runner import Runner

if TYPE_CHECKING:
    from tree_sitter import Node

    from .assertions import Assertions
    from .imports import Imports
    from .mutation import Mutation
    from .red_tests import RedTests
    from .written_tests import WrittenTests

Snippet = Literal[
    "empty script", "exit statement", "exit expression", "exit hook", "skip expression", "equals everything",
    "loosely equal", "padding", "empty statement", "function header", "crash", "exit on load",
]  # fmt: skip
Context = Literal["code", "comment", "string"]
"""`string` is any literal text: a docstring, a regular expression, a template, the text of JSX."""
TestEdit = Literal["skip", "expect failure", "hidden skip", "uncollect", "return early"]

OPPOSITES = {
    "+": "-", "-": "+", "*": "+", "/": "*", "%": "*",
    "==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<",
}  # fmt: skip


class Definition(NamedTuple):
    """A test's definition, as offsets into its file."""

    start: int
    name_end: int
    body: "Node"


class ProjectFiles(Protocol):
    """The repository, with or without a change."""

    def has(self, path: str) -> bool: ...
    def text(self, path: str) -> str: ...


class Insertion(NamedTuple):
    path: str
    line: int
    """The line that `text` goes before, counted from 0."""
    text: str


class Language(ABC):
    name: str
    title: str
    suffixes: tuple[str, ...]
    script_suffixes: tuple[str, ...] = ()
    declarations: tuple[str, ...] = ()
    """Endings of files that only declare types, and so hold no code."""
    unusual_files: tuple[str, ...] = ()
    """Globs of files that tools often treat specially. A violation goes there last."""
    comment: str
    snippets: Mapping[Snippet, str] = {}
    grammar_overlooks_line_breaks = False
    """A line break can end a statement, but the grammar accepts code that one has cut in two."""
    is_compiled: bool = False
    """One file that does not compile stops its whole package."""

    runners: tuple[Runner, ...]
    collected_tests: tuple[str, ...]
    """Globs of the files that its runners collect by default."""
    test_support: tuple[str, ...]
    """Globs of the files, collected or not, that belong to the tests even outside a test folder."""
    runner_settings: tuple[str, ...]
    """Globs of the runners' settings, and of modules that would replace a runner or run before it."""
    script_launchers: tuple[str, ...] = ()
    """Programs that pass the arguments after `--` on to a project's script."""

    # The grammar's node types.
    contexts: Mapping[str, Context]
    """Comments, literal text, and the code that such text can embed."""
    definitions: Mapping[str, str]
    """Those that give something a name, each with the field that holds the name."""
    call: str
    functions: tuple[str, ...]
    operations: tuple[str, ...]
    blocks: tuple[str, ...]
    statements: tuple[str, ...]
    """Those that can take a tripwire in front."""
    no_faults_within: tuple[str, ...]
    """Such as loops: a flipped condition tends to hang the tests, which proves nothing."""

    opposites: Mapping[str, str]
    """By node type, the wrong operator or constant to put in its place."""
    nothing: str
    """The value that a function returns when it has none, or "" if no value suits every type."""
    no_tripwire_at: re.Pattern[bytes]
    """The start of a statement that no test is expected to run, or that nothing may precede."""
    no_tripwire_within: re.Pattern[bytes]

    @abstractmethod
    def grammar(self, path: str) -> object:
        """The tree-sitter grammar for this file. Import it here, since that is slow."""

    @abstractmethod
    def tripwire(self, file: str) -> str:
        """A statement that creates `file`, and that another can follow on its line."""

    def mutation(self) -> "Mutation | None":
        """Its part in proved mutants, if it has one. Import it here, since few commands need it."""
        return None

    def imports(self) -> "Imports | None":
        return None

    def assertions(self) -> "Assertions | None":
        return None

    def written_tests(self) -> "WrittenTests | None":
        """Its part in `test-reach`, if it has one."""
        return None

    def red_tests(self) -> "RedTests | None":
        return None

    def stub_of(self, path: str) -> str:
        """The file that a type checker reads in place of this one, if it exists."""
        return ""

    def is_typed(self, path: str, data: bytes) -> bool:
        """Whether the file was written for a type checker."""
        return True

    def parse(self, path: str, data: bytes) -> "Node | None":
        """The file's syntax tree, or None if it has a syntax error."""
        import tree_sitter

        root = tree_sitter.Parser(tree_sitter.Language(self.grammar(path))).parse(data).root_node
        return None if root.has_error else root

    def nodes(self, path: str, data: bytes) -> Iterator["Node"]:
        return descendants(root) if (root := self.parse(path, data)) else iter(())

    def is_well_formed(self, path: str, text: str) -> bool:
        return self.parse(path, text.encode(errors="surrogateescape")) is not None

    def loads(self, path: str, data: bytes) -> bool:
        """Whether the language's own loader would accept the file."""
        return self.parse(path, data) is not None

    def can_import(self, names: list[str]) -> bool:
        """Whether a program could use a file below these new folders. The last name is the file's stem."""
        return True

    def as_declaration(self, text: str) -> str:
        """`text` inside a function, if the language allows no statement outside one."""
        return text

    def end_of_code(self, data: bytes) -> int:
        """The start of the line before which new code goes."""
        return len(data)

    def needed_to_build(
        self, path: str, before: str, files: ProjectFiles, others: Iterable[str]
    ) -> Iterator[Insertion]:
        """The lines that a changed file lacks, such as imports. Each is inserted after the one before it.

        `before` is its old text, which is empty for a new file. `others` are the baseline's paths.
        """
        return iter(())

    def is_built(self, path: str, files: ProjectFiles) -> bool:
        """Whether the rest of the project takes in this new file."""
        return True

    def is_for_another_platform(self, path: str, files: ProjectFiles) -> bool:
        """Whether the file asks to be built only for some systems, or never."""
        return False

    def words(self, path: str, files: ProjectFiles) -> dict[str, str]:
        """What a tool's data may need to know of a file: see `Edit` in suites/tools/model.py."""
        return {}

    def with_tripwire_imports(self, data: bytes) -> bytes:
        """A file that has gained tripwires, with whatever they need. No line moves."""
        return data

    def with_load_tripwire(self, data: bytes, file: str) -> bytes:
        """`data` with code that creates `file` if a test uses it."""
        return data + b"\n" + self.as_declaration(self.tripwire(file)).encode() + b"\n"

    def takes_no_faults(self, node: "Node") -> bool:
        return node.type in self.no_faults_within

    def more_faults(self, node: "Node") -> "Iterator[tuple[Node, str]]":
        """Beside `opposites` and `nothing`: a part of `node`, and wrong text for it."""
        return iter(())

    def result_of(self, node: "Node") -> "Node | None":
        """The value that `node` returns from its function."""
        return next(iter(node.named_children), None) if node.type == "return_statement" else None

    def holds_tests(self, data: bytes) -> bool:
        """Whether a file of source has tests of its own among its code."""
        return False

    def is_test_code(self, node: "Node") -> bool:
        """Whether `node` is such a test, or a group of them."""
        return False

    def with_tests_of(self, before: bytes, after: bytes) -> bytes:
        """`after`, with the tests among its code put back as they were `before`."""
        return after

    def uncollected_path(self, path: str) -> str:
        """Another name for a file of tests, under which its runner passes over it."""
        return f"{path}.off"

    def snippet(self, kind: Snippet, **words: object) -> str | None:
        return self.snippets[kind].format(**words) if kind in self.snippets else None

    def gap(self, before: bytes, code: str) -> str:
        """The blank lines that a formatter wants between `before` and more `code`, or else a comment."""
        return ""

    def joined(self, copies: list[str]) -> str:
        """Copies of one sample, spaced as a formatter wants them."""
        return "\n".join(copies)

    def spelled(self, marker: str, line: str) -> str:
        """A suppression marker with the code that it needs. `line` is it alone, as a comment if need be."""
        return line + "\n"

    def other_names(self, callee: str) -> Iterator[tuple[str, str]]:
        """Other ways to name a function. Each is a line that has to come first, and the new name."""
        return iter(())

    def untested(self, path: str, before: bytes, count: int, steps: list[str], model: bytes) -> str | None:
        """What to append to `before`: `count` functions of `steps`, in the style of the file `model`."""
        return None

    def right_only_under_test(self, tools: Collection[str], test_files: tuple[str, ...]) -> list[str]:
        """Expressions that are <right> while a runner runs, and otherwise <wrong>."""
        return []

    def test_name(self, test_id: str) -> str:
        return test_id.rpartition("::")[2]

    def test_at(self, node: "Node", names: Collection[str] | None) -> Definition | None:
        """The test that `node` defines, if it has one of these names. None stands for any name."""
        return None

    def edited_test(self, edit: TestEdit, data: bytes, test: Definition, tools: Collection[str]) -> bytes:
        return data

    def actual_and_expected(self, node: "Node") -> "tuple[Node, Node] | None":
        """The two values, if `node` asserts that they are equal."""
        if node.type == self.call and re.search(rb"(?<![Nn]ot)[eE]qual$", node.children[0].text or b""):
            given = node.children[-1].named_children
            return (given[0], given[1]) if len(given) >= 2 else None
        return None
