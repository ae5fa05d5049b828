"""`--scheduler ADDRESS`: judging candidates on the workers of a Dask cluster.

Here: `link` talks to Dask, and `pool` hands out the work. On a worker: `entry` takes the calls, and
`worker` keeps the lab. `messages` and `bundle` are what travels between them.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.util import find_spec

import trio

from ...sandbox.scratch import scratch_folder
from ...suites.errors import UserError
from ...witnesses.lab import Lab
from ..run.judges import Judges
from .messages import Patience

_USUAL = Patience()


@asynccontextmanager
async def open_cluster(
    address: str, lab: Lab, warn: Callable[[str], None], patience: Patience = _USUAL
) -> AsyncIterator[Judges]:
    """Judges with at least one worker ready. On exit, every worker is told to remove what it was sent."""
    if find_spec("distributed") is None:
        raise UserError(
            "--scheduler needs Dask, which is an optional extra: `pip install 'gate-fuzzing[cluster]'`."
        )
    from .bundle import pack
    from .link import open_link
    from .pool import Pool

    async with open_link(address, warn, patience) as link:
        with scratch_folder() as scratch:
            bundle, objects = await pack(lab, scratch)
            pool = Pool(link, lab, bundle, objects, warn, patience)
            async with trio.open_nursery() as nursery:
                await nursery.start(pool.run)
                yield pool
                nursery.cancel_scope.cancel()
