"""What Dask calls on a worker. Messages are opaque bytes to Dask, which would otherwise look inside them."""

import pickle
from typing import Any

from distributed import WorkerPlugin

from .messages import Begin, End, Gone
from .station import Station

_stations: dict[str, Station] = {}


async def deliver(key: str, data: bytes, dask_worker: Any = None) -> bytes:
    """Hand a message to the station `key`, and return its answer."""
    message = pickle.loads(data)
    if isinstance(message, Begin):
        await _open_station(key, message, dask_worker)
    station = _stations.get(key)
    return pickle.dumps(await station.ask(message) if station else Gone())


async def _open_station(key: str, begin: Begin, worker: Any) -> None:
    def forget() -> None:
        del _stations[key]
        worker.plugins.pop(key, None)

    station = _stations[key] = Station(begin)
    # A lab that has failed is kept for a while, so that the run can still learn why.
    station.ended.add_done_callback(
        lambda ended: ended.get_loop().call_later(begin.lease if ended.result().problem else 0, forget)
    )
    await worker.plugin_add(plugin=_Closer(station), name=key)


class _Closer(WorkerPlugin):
    """Removes the lab when its worker is shut down."""

    def __init__(self, station: Station) -> None:
        self._station = station

    async def teardown(self, worker: Any) -> None:
        await self._station.ask(End())
