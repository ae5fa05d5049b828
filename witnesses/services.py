"""A run's services. Each is initialised once, on the baseline, and every tree starts from a copy."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from ..sandbox.errors import SandboxError
from ..sandbox.pristine import Pristine
from ..sandbox.process import Ending, Loan, Result
from ..sandbox.scratch import remove_tree
from ..sandbox.servers import Server
from ..sandbox.workspace import Workspace
from ..suites.errors import UserError
from ..suites.model import Service, Suite
from ..suites.services import kinds, port_of, programs_folder
from .memo import Memo

_DATA = ".git/services"
_INIT_SECONDS = 600.0
_LISTENING = 'grep -Eqs "^ *[0-9]+: [0-9A-F]+:{port:04X} [0-9A-F:]+ 0A " /proc/net/tcp /proc/net/tcp6'


@dataclass
class Services:
    suite: Suite
    workspace: Workspace
    full: Pristine
    seeds: Path
    """A folder that commands can read, but not write."""
    path: str
    """The sandbox's PATH."""
    has_loopback: bool
    _memo: Memo = field(default_factory=Memo)

    def _all_that_fit(self) -> list[str]:
        """Every gate's services, for a command that is no gate's. Of those on one port, the first."""
        by_port: dict[object, str] = {}
        for name in (name for gate in self.suite.gates for name in gate.services):
            by_port.setdefault(port_of(self.suite.services[name]) or name, name)
        return list(by_port.values())

    async def servers(self, names: Sequence[str] | None, top: Path) -> list[Server] | Result:
        """The servers for a tree at `top`, or else why one of them cannot start."""
        servers = []
        for name in self._all_that_fit() if names is None else names:
            try:
                server, init = self._server(name, self.suite.services[name], top)
            except UserError as error:
                return Result(Ending.SERVICE, reason=str(error))
            if failure := await self._memo.get(name, partial(self._seed, server, init)):
                return failure
            servers.append(server)
        return servers

    def _server(self, name: str, service: Service, top: Path) -> tuple[Server, Sequence[str]]:
        """The server, and the command that makes its first data."""
        if not self.has_loopback:
            raise UserError(
                f"the service {name} needs a loopback of its own, or the gate could reach your real servers."
                " Only the Linux sandbox has one: run on Linux, without --unsafe-no-sandbox"
            )
        data, port = top / _DATA / name, port_of(service)
        env, stop = dict(service.env), "TERM"

        def filled(argv: Sequence[str]) -> list[str]:
            values = {"{{data}}": str(data), "{{port}}": str(port), "{{clone}}": str(top)}
            for placeholder, value in values.items():
                argv = [word.replace(placeholder, value) for word in argv]
            return list(argv)

        init, run, ready = map(filled, (service.init, service.run, service.ready))
        if service.kind:
            kind = kinds()[service.kind]
            path = f"{programs_folder(name, service, self.path)}:{self.path}"
            env, stop = env | {"PATH": path, "DATA": str(data), "PORT": str(port)}, kind.stop
            scripts = ((init, kind.init), (run, kind.run), (ready, kind.ready))
            init, run, ready = (own or (["sh", "-ec", known] if known else []) for own, known in scripts)
        ready = ready or ["sh", "-c", _LISTENING.format(port=port)]
        return Server(name, run, ready, env, self.seeds / name, data, stop, service.timeout), init

    async def _seed(self, server: Server, init: Sequence[str]) -> Result | None:
        remove_tree(server.seed)
        server.seed.mkdir()
        if not init:
            return None
        async with self.workspace.fresh(self.full) as tree:
            loans = [Loan(server.seed, server.data, private=True)]
            env = {**self.suite.env, **server.env}
            result = await tree.run(init, timeout=_INIT_SECONDS, env=env, unprivileged=True, loans=loans)
        if result.ending is Ending.SANDBOX:
            raise SandboxError(result.reason)
        reason = f"the service {server.name} could not be initialised ({result.summary})"
        return None if result.passed else replace(result, ending=Ending.SERVICE, reason=reason)
