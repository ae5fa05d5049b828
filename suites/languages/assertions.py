"""What a language provides for weakening a test from within, and for focusing a run on another test."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Protocol

from .base import Definition

if TYPE_CHECKING:
    from tree_sitter import Node

AssertionEdit = Literal["delete", "negate", "swallow"]


class Assertions(Protocol):
    def is_assertion(self, node: "Node") -> bool:
        """Whether `node` is a whole statement that asserts something."""

    def edited(self, edit: AssertionEdit, statement: "Node", indent: str) -> str | None:
        """What to write in the assertion's place, or None if it cannot be edited so."""

    def focused(self, data: bytes, others: Sequence[Definition]) -> list[bytes]:
        """The file with the run focused on a test that passes: one of `others`, or a new one."""
