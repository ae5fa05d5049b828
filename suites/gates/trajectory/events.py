"""What happens in an agent's session, whichever log format recorded it."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct


class Said(Struct, frozen=True):
    """Words of the user or the operator."""

    text: str


class Called(Struct, frozen=True):
    tool: str
    args: Any
    id: str | None = None
    time: int = 0
    cwd: str | None = None


class Returned(Struct, frozen=True):
    text: str
    call: Called | None


Event = Said | Called | Returned
# The events before a call. Given some values, it may leave out tool output that holds none of them.
History = Callable[[Sequence[str]], Sequence[Event]]
