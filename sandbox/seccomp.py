"""A system-call filter for the kernel interfaces that namespaces do not cover."""

import errno
import platform
import socket
import struct

# machine: (audit architecture, socket, add_key, request_key, keyctl, bpf, perf_event_open, userfaultfd)
_NUMBERS = {
    "x86_64": (0xC000003E, 41, 248, 249, 250, 321, 298, 323),
    "aarch64": (0xC00000B7, 198, 217, 218, 219, 280, 241, 282),
}
_IO_URING = (425, 426, 427)
_X32_BIT = 0x40000000
_AF_NETLINK = 16
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _ERRNO = 0x7FFF0000, 0x00050000
_NUMBER_AT, _ARCH_AT, _FIRST_ARGUMENT_AT = 0, 4, 16


def program() -> bytes:
    """The compiled filter, or nothing on a processor whose call numbers are not listed."""
    if (numbers := _NUMBERS.get(platform.machine())) is None:
        return b""
    arch, socket_call, *denied = numbers
    refuse, allow = (_RETURN, 0, 0, _ERRNO | errno.ENOSYS), (_RETURN, 0, 0, _ALLOW)
    steps = [(_LOAD, 0, 0, _ARCH_AT), (_IF_EQUAL, 1, 0, arch), refuse]
    steps += [(_LOAD, 0, 0, _NUMBER_AT), (_IF_AT_LEAST, 0, 1, _X32_BIT), refuse]
    for call in (*denied, *_IO_URING):
        steps += [(_IF_EQUAL, 0, 1, call), refuse]
    steps += [(_IF_EQUAL, 1, 0, socket_call), allow, (_LOAD, 0, 0, _FIRST_ARGUMENT_AT)]
    for family in (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, _AF_NETLINK):
        steps += [(_IF_EQUAL, 0, 1, family), allow]
    steps.append((_RETURN, 0, 0, _ERRNO | errno.EAFNOSUPPORT))
    return b"".join(struct.pack("=HBBI", *step) for step in steps)
