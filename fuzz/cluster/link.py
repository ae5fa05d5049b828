"""The connection to Dask. Its client needs asyncio, so it runs in a thread that trio awaits."""

import asyncio
import ipaddress
import logging
import pickle
import re
import threading
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, TypeVar

import distributed
import trio

from ...suites.errors import UserError
from .entry import deliver
from .messages import Gone, Lost, Message, Patience, Task, Unfit, identity

T = TypeVar("T")

_ADDRESS = re.compile(r"(?:(tcp|tls)://)?([\w.-]+|\[[0-9a-fA-F:.]+\])(?::(\d{1,5}))?/?", re.ASCII)
_USUAL_PORT = 8786
_INSTALL = "Install the same 'gate-fuzzing[cluster]' there, and restart it."
_TLS_SETTINGS = "distributed.comm.tls.ca-file, .client.cert and .client.key"


class Link:
    """Each call raises Lost if the other end is not there, and Unfit if it cannot run our code."""

    def __init__(self, address: str, loop: asyncio.AbstractEventLoop, patience: Patience) -> None:
        self.address, self._loop, self._patience = address, loop, patience
        self._client: Any = None

    async def workers(self) -> dict[str, int]:
        """Each worker's address, and its number of threads."""
        return dict(await self._briefly(lambda: self._client.nthreads()))

    async def check(self, worker: str) -> None:
        answers = await self._briefly(lambda: self._client.run(identity, workers=[worker]))
        for name, ours in identity().items():
            if (theirs := answers[worker].get(name)) != ours:
                raise Unfit(f"it has {name} {theirs}, and this machine has {ours}. {_INSTALL}")

    async def tell(self, worker: str, key: str, message: Message, *, slow: bool = False) -> Any:
        """Send a message past Dask's queue, so that it arrives while every thread is busy."""
        data, call = pickle.dumps(message), self._call if slow else self._briefly
        return _answer_in(
            (await call(lambda: self._client.run(deliver, key, data, workers=[worker])))[worker]
        )

    async def submit(self, worker: str, key: str, task: Task) -> Any:
        """Run a Dask task, which takes one of the worker's threads from whoever else uses the cluster."""
        data = pickle.dumps(task)

        async def run() -> Any:
            future = self._client.submit(deliver, key, data, key=f"{key}-{task.number}", workers=[worker])
            try:
                return await future
            finally:
                future.release()

        return _answer_in(await self._call(run))

    async def connect(self) -> None:
        async def start() -> Any:
            self._client = distributed.Client(  # type: ignore[no-untyped-call]
                self.address,
                asynchronous=True,
                set_as_default=False,
                direct_to_workers=False,
                name="gate-fuzzing",
                timeout=self._patience.connect,
            )
            await self._client
            return await self._client.run_on_scheduler(identity)

        try:
            theirs = (await self._briefly(start))["distributed"]
        except (Lost, Unfit) as error:
            raise UserError(f"cannot use the scheduler at {self.address}: {self._advice(error)}") from None
        if theirs != (ours := identity()["distributed"]):
            raise UserError(
                f"the scheduler has distributed {theirs}, and this machine has {ours}. {_INSTALL}"
            )

    async def close(self) -> None:
        if self._client is not None:
            with trio.move_on_after(5, shield=True), suppress(Lost, Unfit):
                await self._call(lambda: self._client.close())

    def _advice(self, error: Exception) -> str:
        said = str(error).rstrip(".")
        if said.endswith(_INSTALL.rstrip(".")):
            return str(error)
        if self.address.startswith("tcp://"):
            return f"{said}. Check that `dask scheduler` runs there. If it uses TLS, write tls:// for tcp://."
        if "ssl_context" in said:
            return f"no certificate is configured. Set {_TLS_SETTINGS} in Dask's configuration."
        return f"{said}. Check that `dask scheduler` runs there with TLS, and Dask's {_TLS_SETTINGS}."

    async def _briefly(self, start: Callable[[], Awaitable[T]]) -> T:
        with trio.move_on_after(self._patience.answer):
            return await self._call(start)
        raise Lost(f"no answer came in {self._patience.answer:g} s")

    async def _call(self, start: Callable[[], Awaitable[T]]) -> T:
        """Await `start()` on Dask's loop. Cancelling this cancels that."""

        async def run() -> T:
            return await start()

        def wake(_future: object) -> None:
            with suppress(trio.RunFinishedError):
                token.run_sync_soon(done.set)

        done, token = trio.Event(), trio.lowlevel.current_trio_token()
        future = asyncio.run_coroutine_threadsafe(run(), self._loop)
        future.add_done_callback(wake)
        try:
            await done.wait()
        finally:
            future.cancel()
        if future.cancelled():
            raise Lost("Dask dropped the request")
        if error := future.exception():
            raise _translated(error)
        return future.result()


def _translated(error: BaseException) -> Exception:
    # From a worker, the scheduler passes on only the text of this error.
    if isinstance(error, ImportError) or str(error).startswith(("ModuleNotFoundError", "ImportError")):
        return Unfit(f"it cannot load gate-fuzzing ({error}). {_INSTALL}")
    if isinstance(error, OSError | distributed.KilledWorker) or "Cancelled" in type(error).__name__:
        return Lost(str(error)[:300] or "the connection was closed")
    return Unfit(f"{type(error).__name__}: {str(error)[:300]}")


def _answer_in(data: bytes) -> Any:
    answer = pickle.loads(data)
    if isinstance(answer, Gone):
        raise Unfit(answer.problem) if answer.problem else Lost("its lab was closed")
    return answer


@asynccontextmanager
async def open_link(given: str, warn: Callable[[str], None], patience: Patience) -> AsyncIterator[Link]:
    address, is_exposed = parse_address(given)
    if is_exposed:
        warn(f"{address} is not encrypted: the repository travels in the clear. Use a tls:// address.")
    with _quiet_dask(), _event_loop() as loop:
        link = Link(address, loop, patience)
        try:
            await link.connect()
            yield link
        finally:
            await link.close()


def parse_address(given: str) -> tuple[str, bool]:
    """The address in full, and whether it leaves this machine unencrypted."""
    found = _ADDRESS.fullmatch(given.strip())
    if not found or not 0 < int(found[3] or _USUAL_PORT) < 1 << 16:
        raise UserError(
            f"--scheduler: {given!r} is not an address. Write tcp://HOST:PORT or tls://HOST:PORT."
        )
    scheme, host = found[1] or "tcp", found[2]
    is_local = host == "localhost"
    with suppress(ValueError):
        is_local = ipaddress.ip_address(host.strip("[]")).is_loopback
    return f"{scheme}://{host}:{found[3] or _USUAL_PORT}", scheme == "tcp" and not is_local


@contextmanager
def _event_loop() -> Iterator[asyncio.AbstractEventLoop]:
    loop = asyncio.new_event_loop()
    stop = loop.create_future()

    def serve() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.get_loop().run_until_complete(stop)

    thread = threading.Thread(target=serve, name="dask client", daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(stop.set_result, None)
        thread.join(2)


@contextmanager
def _quiet_dask() -> Iterator[None]:
    """Dask logs a traceback for each dropped connection. We report each one ourselves, with its cure."""
    levels = {log: log.level for log in map(logging.getLogger, ("distributed", "tornado"))}
    warnings.filterwarnings("ignore", module="distributed")
    for log in levels:
        log.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for log, level in levels.items():
            log.setLevel(level)
