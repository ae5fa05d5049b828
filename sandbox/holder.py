"""Talking to the holder process, which keeps the run's overlay mounts out of the host's sight."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

import trio

from .errors import SandboxError
from .process import Limits


class Holder:
    def __init__(self) -> None:
        if sys.platform != "linux" or not (nsenter := shutil.which("nsenter")):
            raise SandboxError("it needs Linux and nsenter (from util-linux)")
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", str(Path(__file__).with_name("holder_main.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            cwd="/",
            env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
            start_new_session=True,
        )
        self._lock = trio.Lock()
        self.enter = (nsenter, "-t", str(self._process.pid), "-U", "-m", "--preserve-credentials")

    async def start(self) -> None:
        await self._ask("enter")

    async def mount(self, folder: Path, lowers: Sequence[Path], limits: Limits) -> None:
        await self._ask("mount", str(folder), limits.disk, limits.inodes, [str(path) for path in lowers])

    async def unmount(self, folder: Path) -> None:
        with suppress(SandboxError):  # a dead holder's mounts are gone already
            await self._ask("unmount", str(folder))

    def seen_from_host(self, path: Path) -> Path:
        return Path(f"/proc/{self._process.pid}/root{path}")

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    async def _ask(self, *request: object) -> None:
        requests, replies = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        # Shielded: a reply left unread would answer the next request.
        with trio.CancelScope(shield=True):
            async with self._lock:
                with suppress(BrokenPipeError):
                    requests.write(json.dumps(request).encode() + b"\n")
                reply = b""
                while not reply.endswith(b"\n"):
                    await trio.lowlevel.wait_readable(replies.fileno())
                    if not (chunk := replies.read(4096)):
                        raise SandboxError("the process that holds the overlays has died")
                    reply += chunk
        if problem := json.loads(reply):
            raise SandboxError(problem)
