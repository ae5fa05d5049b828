"""The policy file's shape, version 1."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

VERSION = 1
Scope = Literal["user", "project", "session"]
Name = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_.-]*\Z", max_length=200)]


class Call(Struct, forbid_unknown_fields=True, omit_defaults=True):
    tool: str
    args: dict[str, Any] = {}
    result: str = ""


class ToolRule(Struct, forbid_unknown_fields=True):
    match: str | list[str]
    args: dict[str, str] = {}
    allow: str | None = None
    effects: dict[str, str] = {}
    examples: dict[str, list[Any]] = {}


class Forbidden(Struct, forbid_unknown_fields=True):
    id: Name
    when: str
    message: str = ""


class PolicyTest(Struct, forbid_unknown_fields=True):
    """Every call is allowed; but with `blocked`, the last is stopped with that code."""

    name: str
    calls: Annotated[list[Call], Meta(min_length=1)]
    user: str = ""
    blocked: str | None = None


class PolicyFile(Struct, forbid_unknown_fields=True):
    version: int
    name: Name
    tools: list[ToolRule]
    description: str = ""
    scope: Scope = "user"
    state: dict[str, Any] = {}
    forbidden: list[Forbidden] = []
    tests: list[PolicyTest] = []


KEYS = {
    key for shape in (Call, ToolRule, Forbidden, PolicyTest, PolicyFile) for key in shape.__struct_fields__
}
