"""The process that runs patterns and lexers for patterns.py.

The regex engine holds the GIL, so nothing inside a process can stop it. A CPU timer whose signal has no
handler can: the kernel ends the process, also when its parent is gone, and a busy machine changes no verdict.
"""

import contextlib
import marshal
import resource
import signal
import sys
from functools import cache
from typing import Any

import regress

from . import syntax

_MEMORY = 4 << 30
_compile = cache(regress.Regex)


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF])
    with contextlib.suppress(ValueError, OSError):  # macOS, or a limit that is lower already
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    while True:
        try:
            seconds, job, arguments = marshal.load(sys.stdin.buffer)
        except EOFError:
            return
        signal.setitimer(signal.ITIMER_PROF, seconds)
        reply = _answer(job, arguments)
        signal.setitimer(signal.ITIMER_PROF, 0)
        sys.stdout.buffer.write(marshal.dumps(reply))
        sys.stdout.buffer.flush()


def _answer(job: str, arguments: tuple[str, ...]) -> tuple[str | None, Any]:
    if job == "scan":
        return None, syntax.scan(*arguments)
    pattern, flags, text = arguments
    try:
        regex = _compile(pattern, flags)
    except regress.RegressError as error:
        return str(error), None
    if job == "search":
        return None, regex.find(text) is not None
    return None, [
        (span.start, span.stop) for match in regex.find_iter(text) or () for span in [match.range()]
    ]
