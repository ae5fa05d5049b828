"""A probe must stand alone: this forbids its side effects, and varies what it could depend on."""

import ctypes
import datetime
import gc
import gettext
import os
import sys
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

_EFFECTS = (
    "os.remove", "os.rename", "os.mkdir", "os.rmdir", "os.chmod", "os.chown", "os.chdir", "os.link",
    "os.symlink", "os.truncate", "os.utime", "os.putenv", "os.unsetenv", "os.system", "os.exec", "os.fork",
    "os.kill", "os.spawn", "os.posix_spawn", "subprocess.", "shutil.", "tempfile.", "socket.connect",
    "socket.bind", "socket.send", "socket.get", "sqlite3.connect", "builtins.input", "builtins.breakpoint",
    "webbrowser.", "os.listdir", "os.scandir",
)  # fmt: skip
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_UNSTEADY = {
    "urandom",
    "getrandom",
    "getrandbits",
    "getpid",
    "getppid",
    "cpu_count",
    "uname",
    "sleep",
    "stat",
}
_ZONES = ("UTC0", "JST-9", "PST8PDT,M3.2.0,M11.1.0", "<+14>-14", "<+0545>-5:45", "<-11>11")
_DAYS_AHEAD = (0, 1.3, 45.7, 200.2, 1500.9, 4400.5, 290.4)


class Forbidden(BaseException):
    """Not an Exception, so that the code under test does not handle it."""


class Guard:
    """While `is_on`, stops whatever would change the machine, and says so in `doubt`."""

    def __init__(self, is_ours: Callable[[str], object]) -> None:
        self.is_on, self.doubt, self.read_the_clock = False, "", False
        self._is_ours = is_ours
        sys.dont_write_bytecode = True
        sys.addaudithook(self._audit)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        has_effect = self.is_on and (args[2] & _WRITING if event == "open" else event.startswith(_EFFECTS))
        if has_effect and not _is_loading(sys._getframe(1)):
            self.doubt = f"it uses the machine ({event})"
            raise Forbidden

    def notice_chance(self, frame: FrameType, event: str, called: Any) -> None:
        """A profile function. A result that depends on chance may well come out the same a few times."""
        if event == "c_call" and self.is_on:
            name, owner = called.__name__, type(called.__self__)
            is_random = any(kind.__module__ == "_random" for kind in owner.__mro__)
            is_address = name in ("id", "hash") and self._is_ours(frame.f_code.co_filename)
            is_address = is_address and frame.f_code.co_name != "__hash__"
            if (is_random or is_address or name in _UNSTEADY) and not _is_loading(frame):
                self.doubt = f"it depends on chance or on the machine ({name})"

    def move_the_clock(self, variation: int) -> None:
        """Another time zone and date. In every other variation, time also leaps at each reading."""
        os.environ["TZ"] = _ZONES[variation % len(_ZONES)]
        time.tzset()
        ahead = [86400 * _DAYS_AHEAD[variation % len(_DAYS_AHEAD)]]

        def moved(real: Callable[[], float], scale: int) -> Callable[[], float]:
            def read() -> float:
                self.read_the_clock = True
                ahead[0] += 4321.0123 * (variation % 2)
                return real() + (ahead[0] if scale == 1 else int(ahead[0] * scale))

            return read

        new: dict[int, object] = {}
        for name in ("time", "monotonic", "perf_counter", "process_time"):
            for spelled, scale in ((name, 1), (f"{name}_ns", 10**9)):
                new[id(getattr(time, spelled))] = moved(getattr(time, spelled), scale)
        now = moved(time.time, 1)
        local, universal, spell = time.localtime, time.gmtime, time.strftime
        new[id(local)] = lambda at=None: local(now() if at is None else at)
        new[id(universal)] = lambda at=None: universal(now() if at is None else at)
        new[id(spell)] = lambda form, at=None: spell(form, local(now()) if at is None else at)
        self._replaced = [getattr(time, name) for name in dir(time)]
        for module in list(sys.modules.values()):
            names = getattr(module, "__dict__", {}) if type(module) is type(sys) else {}
            names.update({name: new[id(value)] for name, value in list(names.items()) if id(value) in new})
        for kind in (datetime.datetime, datetime.date):
            _replace(kind, "today", lambda cls: cls.fromtimestamp(now()))
        _replace(datetime.datetime, "now", lambda cls, tz=None: cls.fromtimestamp(now(), tz))
        _replace(datetime.datetime, "utcnow", lambda cls: cls(*universal(now())[:6]))


def environment_for(variation: int) -> dict[str, str]:
    """The variables of a fresh process. Users will run the killing test on another machine."""
    return {
        "PYTHONHASHSEED": str(variation + 1),
        "TZ": _ZONES[variation % len(_ZONES)],
        "HOME": f"/tmp/home-{variation}",
        "USER": f"user{variation}",
        "COLUMNS": str(70 + 13 * (variation % 7)),
        "CI": "true" * (variation % 2),
    }


def _replace(kind: type, name: str, function: Callable[..., object]) -> None:
    """Built-in classes refuse assignment, and a subclass would miss the modules that hold the real one."""
    gc.get_referents(vars(kind))[0][name] = classmethod(function)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))


def _is_loading(frame: FrameType | None) -> bool:
    """A call may import a module or, as argparse does, seek translations. Both look into folders."""
    while frame and not frame.f_code.co_filename.startswith(("<frozen importlib", gettext.__file__)):
        frame = frame.f_back
    return frame is not None
