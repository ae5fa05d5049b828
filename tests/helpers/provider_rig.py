"""A client, a ledger and a scripted server, wired together."""

from contextlib import asynccontextmanager

import pytest
import trio
from gate_fuzzing.fuzz.providers import Request, choose
from gate_fuzzing.fuzz.providers.client import ModelClient
from gate_fuzzing.fuzz.providers.ledger import Ledger
from model_servers import (
    HTTP_WIRES,
    WIRES,
    ModelServer,
    in_turn,
)

SCHEMA = {
    "type": "object",
    "properties": {"a": {"type": "string"}},
    "required": ["a"],
    "additionalProperties": False,
}
CAP = 1000
every_wire = pytest.mark.parametrize("wire", WIRES)
every_sdk = pytest.mark.parametrize("wire", HTTP_WIRES)


class Rig:
    def __init__(self, server, wire, budget, variables):
        env = {**server.env(*HTTP_WIRES[:2], "gemini", wire), **variables}
        self.server, self.calls, self.deaths = server, server.calls, []
        self.provider = choose(provider=wire.partition("-")[0], env=env).providers[0]
        self.ledger = Ledger(budget)
        self.models = ModelClient(
            self.ledger, env=env, backoff=0.001, on_dead=lambda *why: self.deaths.append(why)
        )

    async def ask(self, **changes):
        parts = {"system": "SYSTEM", "prefix": "PREFIX", "text": "TEXT", "max_output_tokens": CAP}
        return await self.models.ask(self.provider, Request(**parts | changes))

    async def fan(self, width, **changes):
        replies = []

        async def one():
            replies.append(await self.ask(**changes))

        async with trio.open_nursery() as nursery:
            for _ in range(width):
                nursery.start_soon(one)
        return replies

    async def first_call(self):
        with trio.fail_after(60):
            while not self.calls:  # noqa: ASYNC110 (a thread fills it)
                await trio.sleep(0.01)
        return self.calls[0]


@asynccontextmanager
async def rigged(wire, *actions, script=None, budget=100_000, **variables):
    with ModelServer(script or in_turn(*actions)) as server:
        rig = Rig(server, wire, budget, variables)
        async with rig.models:
            yield rig
