"""Making one call, and writing down what it gave in a form that can be compared."""

import builtins
import collections.abc
import dis
import enum
import importlib
import inspect
import re
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any, NamedTuple

from .interface import Interface
from .sources import Sources
from .surroundings import Forbidden, Guard
from .terms import Term, Unwritable, modules_of, term_of, text_of, walk

_ADDRESS = re.compile(r"\bat 0x[0-9a-f]{6,}")
_LONGEST_RESULT = 240
_CONTAINERS = (list, tuple, set, dict, str, bytes)


class Outcome(NamedTuple):
    kind: str
    """`value`, `raises` (on purpose), `crashes` (by accident), `object` (no literal) or `unusable`."""
    text: str
    """As in `Probe.before`. For `unusable`, the reason."""
    essence: str = ""
    """Equal for results that a test could not tell apart, or should not: 1 and 1.0, or rounding noise."""
    modules: tuple[str, ...] = ()
    views: tuple[str, ...] = ()
    """For an object: templates that show it as plain data."""
    bases: tuple[str, ...] = ()
    """For an exception: the classes that would catch it."""
    warned: bool = False

    @property
    def can_be_pinned(self) -> bool:
        return self.kind in ("value", "raises")

    def differs_in(self, mutant: "Outcome") -> bool:
        return mutant.kind != "unusable" and self.essence != mutant.essence and self.text not in mutant.bases


class Evaluator:
    def __init__(self, sources: Sources, interface: Interface, seconds: float) -> None:
        self._sources, self._interface, self._seconds = sources, interface, seconds
        self.guard = Guard(sources.file_of)
        self._names: dict[str, Any] = {}
        self._imported: set[str] = set()
        self._year = time.gmtime().tm_year
        signal.signal(signal.SIGVTALRM, self._time_out)
        signal.signal(signal.SIGALRM, self._time_out)

    def run(self, text: str, modules: Iterable[str]) -> Outcome:
        """`text` is statements, one to a line, and then an expression."""
        setup, _, expression = text.rpartition("\n")
        guard = self.guard
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            try:
                names = self._import(modules)
                guard.doubt, guard.read_the_clock, guard.is_on = "", False, True
                signal.setitimer(signal.ITIMER_VIRTUAL, self._seconds)
                signal.setitimer(signal.ITIMER_REAL, 10 * self._seconds)
                try:
                    outcome = self._outcome(setup, expression, names)
                finally:
                    guard.is_on = False
                    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
                    signal.setitimer(signal.ITIMER_REAL, 0)
            except (Forbidden, Exception) as error:
                outcome = Outcome("unusable", f"it cannot be made ({type(error).__name__})")
        if guard.read_the_clock and any(
            int(n) >= self._year - 1 for n in re.findall(r"\b\d{4}\b", text) if "date" in text
        ):
            guard.doubt = "it compares the clock with a date that may yet come"
        return Outcome("unusable", guard.doubt) if guard.doubt else outcome._replace(warned=bool(warned))

    def strictly(self, text: str, modules: Iterable[str]) -> Outcome:
        """Also notices chance, and a result that changes when the call is made again."""
        self._import(modules)
        sys.setprofile(self.guard.notice_chance)
        first = self.run(text, modules)
        sys.setprofile(None)
        if first.kind != "unusable" and any(self.run(text, modules).text != first.text for _ in range(3)):
            return Outcome("unusable", "it gives another result when it is called again")
        return first

    def _import(self, modules: Iterable[str]) -> dict[str, Any]:
        for module in set(modules) - self._imported:
            importlib.import_module(module)
            self._imported.add(module)
            top = module.partition(".")[0]
            self._names[top] = sys.modules[top]
        return dict(self._names)

    def _time_out(self, _number: int, _frame: FrameType | None) -> None:
        self.guard.doubt = "it takes too long"
        raise Forbidden

    def _outcome(self, setup: str, expression: str, names: dict[str, Any]) -> Outcome:
        has_begun = False
        try:
            exec(setup, names) if setup else None
            has_begun = True
            value = eval(expression, names)
        except (MemoryError, RecursionError):
            return Outcome("unusable", "it runs out of memory")
        except (Exception, SystemExit) as error:
            return self._raised(error, has_begun and _is_last_call(error, expression))
        try:
            term = term_of(value, self._plain)
        except Unwritable:
            shown = f"<{type(value).__name__}>"
            return Outcome("object", shown, shown, views=_views(value))
        text = text_of(term)
        if _ADDRESS.search(text):
            return Outcome("unusable", "its result shows an address")
        essence = text if value is None or type(value) is bool else text_of(_essence(term))
        kind = "value" if len(text) <= _LONGEST_RESULT and not _has_nan(term) else "object"
        return Outcome(kind, text, essence, tuple(modules_of(term)))

    def _plain(self, value: Any) -> Term:
        """A subclass of a container equals the plain one, unless it says otherwise."""
        base = next((one for one in _CONTAINERS if isinstance(value, one)), None)
        if base and type(value) is not base and not isinstance(value, enum.Enum) and value == base(value):
            return term_of(base(value), self._plain)
        return self._interface.named(value)

    def _raised(self, error: BaseException, is_from_the_call: bool) -> Outcome:
        """Only a `raise` in the project's own code is behaviour to rely on. An `assert` is not."""
        last = error.__traceback__
        while last and last.tb_next:
            last = last.tb_next
        assert last is not None
        code = last.tb_frame.f_code
        is_meant = (
            self._sources.file_of(code.co_filename)
            and dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
        )
        names = [name for name in map(self._public_name, type(error).__mro__) if name]
        text = f"raises {text_of(names[0])}"
        is_vague = names[0].head[1] in ("Exception", "BaseException", "AssertionError")
        kind = "raises" if is_meant and is_from_the_call and not is_vague else "crashes"
        bases = tuple(f"raises {text_of(name)}" for name in names)
        return Outcome(kind, text, text, tuple(modules_of(names[0])), bases=bases)

    def _public_name(self, kind: type) -> Term | None:
        if getattr(builtins, kind.__name__, None) is kind:
            return Term("name", ("", kind.__name__))
        found = self._interface.names.get(id(kind))
        return Term("name", found) if found else None


def _is_last_call(error: BaseException, expression: str) -> bool:
    """Whether the outermost call raised, and not the making of its object or of an argument."""
    frame = error.__traceback__.tb_next if error.__traceback__ else None
    if frame is None:
        return False
    later = [one.opname for one in dis.get_instructions(frame.tb_frame.f_code) if one.offset > frame.tb_lasti]
    return len([name for name in later if name not in ("CALL", "NOP")]) <= 1


def _views(value: Any) -> tuple[str, ...]:
    kind = type(value)
    if inspect.iscoroutine(value):
        value.close()
        return ("asyncio.run({})",)
    if isinstance(value, collections.abc.Iterator):
        return ("list({})",)
    if isinstance(value, (*_CONTAINERS, float, int)):
        return ("len({})",) if isinstance(value, _CONTAINERS) else ()
    own: Callable[[str], bool] = lambda name: getattr(kind, name) is not getattr(object, name)  # noqa: E731
    shown = ["str({})"] * own("__str__") + ["repr({})"] * own("__repr__")
    fields = [name for name in getattr(value, "__dict__", ()) if name[0] != "_" and name.isidentifier()]
    return (*shown[:1], *(f"{{}}.{name}" for name in fields[:6]), *shown[1:])


def _essence(term: Term) -> Term:
    if term.form == "literal" and isinstance(term.head, float):
        return Term(
            "template", f"{term.head + 0.0:.10g}" if abs(term.head) > 1e-12 or term.head != term.head else "0"
        )
    if term.form == "literal" and isinstance(term.head, int):
        return Term("template", f"{term.head:d}")
    parts = tuple(map(_essence, term.parts))
    if term.form == "dict":
        pairs = sorted(zip(parts[::2], parts[1::2], strict=True), key=repr)
        parts = tuple(one for pair in pairs for one in pair)
    return term._replace(parts=parts)


def _has_nan(term: Term) -> bool:
    return any(one.form == "literal" and one.head != one.head for _, one in walk(term))
