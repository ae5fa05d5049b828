"""What Dask calls on a worker. Messages are opaque bytes to Dask, which would otherwise look inside them."""

import pickle
from typing import Any

from distributed import WorkerPlugin

from .messages import Begin, End, Gone
from .worker import WorkerLab

_labs: dict[str, WorkerLab] = {}


async def deliver(key: str, data: bytes, dask_worker: Any = None) -> bytes:
    """Hand a message to the lab `key`, and return its answer."""
    message = pickle.loads(data)
    if isinstance(message, Begin):
        await _open_lab(key, message, dask_worker)
    lab = _labs.get(key)
    return pickle.dumps(await lab.ask(message) if lab else Gone())


async def _open_lab(key: str, begin: Begin, worker: Any) -> None:
    def forget() -> None:
        del _labs[key]
        worker.plugins.pop(key, None)

    lab = _labs[key] = WorkerLab(begin)
    # A lab that has failed is kept for a while, so that the run can still learn why.
    lab.ended.add_done_callback(
        lambda ended: ended.get_loop().call_later(begin.lease if ended.result().problem else 0, forget)
    )
    await worker.plugin_add(plugin=_Closer(lab), name=key)


class _Closer(WorkerPlugin):
    """Removes the lab when its worker is shut down."""

    def __init__(self, lab: WorkerLab) -> None:
        self._lab = lab

    async def teardown(self, worker: Any) -> None:
        await self._lab.ask(End())
