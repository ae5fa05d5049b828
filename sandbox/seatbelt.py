"""The macOS back end: sandbox-exec with a deny-by-default profile. Paths travel as parameters."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .direct import Direct
from .process import Job, Site

PROGRAM = "/usr/bin/sandbox-exec"
_SYSTEM = (
    "/usr /bin /sbin /System/Library /System/Cryptexes /Library/Apple /Library/Developer /Library/Frameworks "
    "/Library/Java /Applications/Xcode.app /private/var/db/timezone /private/var/db/dyld /private/var/select "
    "/private/etc/ssl /private/etc/hosts /private/etc/localtime"
)
_TMP = re.compile(r"(?<![\w./})-])/tmp(?![\w.-])")
_BASE = """(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "machdep.cpu.")
  (sysctl-name "kern.argmax" "kern.hostname" "kern.version" "kern.sysv.semmni" "kern.maxfilesperproc"
               "kern.usrstack64" "kern.boottime" "vm.loadavg"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow ipc-posix-sem)
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
(allow file-read-metadata)
(allow file-read* (literal "/" "/dev/random" "/dev/urandom" "/dev/zero"))
(allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))
"""


class Seatbelt(Direct):
    name = "sandbox-exec"

    def adapted(self, job: Job, temporary: Path) -> Job:
        """The host's /tmp is shared and stays closed, so a command that names it gets its own folder."""

        def moved(text: str) -> str:
            return _TMP.sub(lambda _: str(temporary), text)

        return replace(job, argv=[*map(moved, job.argv)], env={k: moved(v) for k, v in job.env.items()})

    def wrap(self, site: Site, private: Path) -> Sequence[str]:
        readable = [*map(Path, _SYSTEM.split()), *self._exposure.paths, *(x.source for x in site.loans)]
        return command_prefix(readable, [site.root, private])


def command_prefix(readable: Sequence[Path], writable: Sequence[Path]) -> list[str]:
    """The sandbox-exec words for these paths. No path is ever part of the profile's text."""
    profile, parameters = _BASE, []
    for kind, rights, paths in (("READ", "", readable), ("WRITE", " file-write*", writable)):
        for number, path in enumerate(paths):
            name = f"{kind}_{number}"
            # Rules match real paths, and /tmp and /var are links into /private.
            parameters += ["-D", f"{name}={path.resolve()}"]
            profile += f'(allow file-read* file-map-executable{rights} (subpath (param "{name}")))\n'
    return [PROGRAM, "-p", profile, *parameters]
