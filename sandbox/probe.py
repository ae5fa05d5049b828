"""Choosing a back end by running it, and naming the cure when none works."""

import shutil
import sys
import tempfile
from pathlib import Path

from .direct import Direct
from .errors import SandboxError
from .process import Backend, Job, Limits, Loan, Site
from .toolchains import Exposure

_LAST_RESORT = "Only inside a disposable VM or container, --unsafe-no-sandbox runs without one."
_APPARMOR = (
    "On Ubuntu 24.04 and GitHub's runners, AppArmor forbids user namespaces: run "
    "`sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`, or give bwrap an AppArmor profile."
)
_DOCKER = (
    "In Docker, the default seccomp and AppArmor profiles forbid namespaces: start the container with "
    "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined --init`."
)
_SYSCTL = (
    "Elsewhere, allow user namespaces: `sudo sysctl -w user.max_user_namespaces=15000` "
    "(and kernel.unprivileged_userns_clone=1 where it exists). WSL1 cannot work; use WSL2."
)


def cure_for(message: str) -> str:
    """What to do about this complaint of bwrap's."""
    if "RTM_NEWADDR" in message or "uid map" in message:
        return _APPARMOR
    if "mount proc" in message or "pivot_root" in message or "make / slave" in message:
        return _DOCKER
    if "Unknown option" in message:
        return "This bubblewrap is too old: install 0.6 or later."
    return "\n".join((_DOCKER, _APPARMOR, _SYSCTL))


async def open_backend(exposure: Exposure, limits: Limits, scratch: Path, *, unsafe: bool) -> Backend:
    """The machine's sandbox, proved by running a command in it."""
    if unsafe:
        return Direct(exposure, limits, scratch)
    folder = Path(tempfile.mkdtemp(prefix="probe-", dir=scratch))
    job = Job(["/bin/sh", "-c", "echo ready > file && cat file"], timeout=30)
    if sys.platform == "darwin":
        from .seatbelt import Seatbelt

        seatbelt = Seatbelt(exposure, limits, scratch)
        result = await seatbelt.run(Site(folder, folder), job)
        if result.stdout != b"ready\n":
            raise SandboxError(
                f"sandbox-exec does not work here: {result.tail() or result.summary}\n"
                f"It cannot run inside another sandbox: use a plain terminal. {_LAST_RESORT}"
            )
        return seatbelt
    from .bwrap import Bwrap

    if not (program := shutil.which("bwrap")):
        raise SandboxError(
            "no sandbox: bubblewrap (bwrap) is not on PATH. Install it with "
            f"`sudo apt-get install -y bubblewrap` (or dnf, pacman, apk).\n{_LAST_RESORT}"
        )
    bwrap = Bwrap(program, exposure, limits, scratch)
    lent = Path(tempfile.mkdtemp(prefix="probe-", dir=scratch))
    for layers_loans in (True, False):
        bwrap.layers_loans = layers_loans
        result = await bwrap.run(Site(folder, folder, [Loan(lent, lent)]), job)
        if result.passed and result.stdout == b"ready\n":
            return bwrap
    said = result.tail() or result.summary
    raise SandboxError(f"the sandbox (bwrap) does not work here: {said}\n{cure_for(said)}\n{_LAST_RESORT}")
