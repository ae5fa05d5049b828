"""Telling the user how a run is going, on standard error."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from ..safetext import for_terminal

if TYPE_CHECKING:
    from ...defeats.artifact import Defeat
    from ..campaign import Campaign


class Progress:
    def say(self, message: str) -> None:
        print(for_terminal(message), file=sys.stderr, flush=True)

    def warn(self, message: str) -> None:
        self.say(f"WARNING: {message}")

    def phase(self, name: str) -> None:
        self.current = name

    def defeat(self, defeat: "Defeat") -> None:
        self.say(f"defeat: {defeat.id}")

    @asynccontextmanager
    async def watching(self, campaign: "Campaign") -> AsyncIterator[None]:
        yield
