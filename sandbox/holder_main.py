"""The holder: a process that owns a private mount namespace and mounts overlays in it.

It is run as a script, with the standard library alone, because only a single-threaded process may
enter a new user namespace. Requests and replies are JSON lines. Every mount vanishes when it exits,
which it does as soon as its standard input closes.
"""

import ctypes
import json
import os
import sys

_NEW_USER_AND_MOUNT_NAMESPACE = 0x10000000 | 0x00020000
_RECURSIVE_PRIVATE = 0x4000 | 0x40000
_NO_SUID_OR_DEVICES = 0x2 | 0x4
_DETACH = 0x2
_libc = ctypes.CDLL(None, use_errno=True)


def _check(result: int, what: str) -> None:
    if result:
        raise OSError(f"{what}: {os.strerror(ctypes.get_errno())}")


def _mount(kind: str, target: str, flags: int, options: str) -> None:
    name = kind.encode()
    _check(_libc.mount(name, os.fsencode(target), name, ctypes.c_ulong(flags), options.encode()), kind)


def _enter_namespaces() -> None:
    uid, gid = os.getuid(), os.getgid()
    _check(_libc.unshare(_NEW_USER_AND_MOUNT_NAMESPACE), "unshare")
    for name, text in (("setgroups", "deny"), ("uid_map", f"{uid} {uid} 1"), ("gid_map", f"{gid} {gid} 1")):
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    _mount("none", "/", _RECURSIVE_PRIVATE, "")


def _mount_layers(folder: str, size: int, inodes: int, lowers: list[str]) -> None:
    """A bounded tmpfs at `folder`, holding for each lower folder N an overlay at `N/merged`."""
    _mount("tmpfs", folder, _NO_SUID_OR_DEVICES, f"size={size},nr_inodes={inodes},mode=700")
    for number, lower in enumerate(lowers):
        for part in ("upper", "work", "merged"):
            os.makedirs(f"{folder}/{number}/{part}")
        os.chdir(f"{folder}/{number}")
        # A descriptor stands for the path, which may hold the commas and colons of the option syntax.
        fd = os.open(lower, os.O_PATH)
        try:
            options = f"lowerdir=/proc/self/fd/{fd},upperdir=upper,workdir=work,userxattr"
            _mount("overlay", "merged", _NO_SUID_OR_DEVICES, options)
        finally:
            os.close(fd)
            os.chdir("/")


def _serve() -> None:
    for line in sys.stdin:
        verb, *arguments = json.loads(line)
        try:
            if verb == "enter":
                _enter_namespaces()
            elif verb == "mount":
                _mount_layers(*arguments)
            else:
                _libc.umount2(os.fsencode(arguments[0]), _DETACH)
            problem = ""
        except OSError as error:
            problem = str(error)
        print(json.dumps(problem), flush=True)


if __name__ == "__main__":
    _serve()
