"""Noticing a command that waits for a network which the sandbox does not have, on Linux.

Download tools retry for minutes, often in silence. The sandbox's own counters show each failed attempt.
"""

import time
from contextlib import suppress

from .usage import processes_in

WAITS_FOR_NETWORK = "it is waiting for the network"
_IDLE_TICKS = 20
# How soon after a failed attempt a command must fall idle, for the attempt to be the cause.
_SECONDS_TO_REACT = 3


class NetworkWait:
    def __init__(self, pid: int | None, seconds: float) -> None:
        self._pid, self._seconds = pid, seconds
        self._attempts, self._attempted_at = 0, 0.0
        self._ticks, self._busy_at = 0, time.monotonic()

    def verdict(self) -> str:
        """A reason to stop the command, or "". It is asked several times a second."""
        if not self._seconds or self._pid is None:
            return ""
        now = time.monotonic()
        if (attempts := self._failed_attempts()) != self._attempts:
            self._attempts, self._attempted_at = attempts, now
        if abs((ticks := self._processor_ticks()) - self._ticks) > _IDLE_TICKS:
            self._ticks, self._busy_at = ticks, now
        is_cause = self._attempts and self._attempted_at > self._busy_at - _SECONDS_TO_REACT
        return WAITS_FOR_NETWORK if is_cause and now - self._busy_at > self._seconds else ""

    def _failed_attempts(self) -> int:
        """Packets with no route, and those to a UDP port where nothing listens, as name look-ups are."""
        with suppress(OSError, LookupError, ValueError), open(f"/proc/{self._pid}/net/snmp") as file:
            rows = [line.split() for line in file]
            counters = {
                names[0] + name: value
                for names, values in zip(rows[::2], rows[1::2], strict=True)
                for name, value in zip(names, values, strict=True)
            }
            return int(counters["Ip:OutNoRoutes"]) + int(counters["Udp:NoPorts"])
        return 0

    def _processor_ticks(self) -> int:
        total = 0
        for process in processes_in(f"/proc/{self._pid}/root/proc"):
            with suppress(OSError), open(f"{process}/stat", "rb") as file:
                # Its own user and system time, and those of its children that have ended.
                total += sum(map(int, file.read().rpartition(b")")[2].split()[11:15]))
        return total
