"""Watching the tests run once: which lines each one reaches, and the calls that it makes."""

import dataclasses
import enum
import inspect
import sys
import threading
from collections import Counter
from types import CodeType, FrameType, FunctionType
from typing import Any

from .sources import Line, Sources
from .terms import SUBJECT, Term, Unwritable, term_of, walk

_MOST_CALLS_A_FUNCTION = 250
_MOST_CALLS_A_TEST = 12
_MOST_TRACED_LINES = 200_000
_MOST_OBJECTS = 20_000
_MOST_STEPS = 5


class Lines:
    """Collects the lines of the surface that run."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._seen: set[tuple[str, int]] = set()
        self._budget = _MOST_TRACED_LINES

    def start(self) -> None:
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def stop(self) -> None:
        threading.settrace(None)  # type: ignore[arg-type, unused-ignore]
        sys.settrace(None)

    def take(self) -> set[Line]:
        """The lines since the last time."""
        seen, self._seen, self._budget = self._seen, set(), _MOST_TRACED_LINES
        return {(self._sources.file_of(file), line) for file, line in seen}

    def _on_call(self, frame: FrameType, _event: str, _value: object) -> Any:
        # A line that a long test reaches only late is missed. That costs a needless nomination, no more.
        return self._on_line if self._budget > 0 and self._sources.file_of(frame.f_code.co_filename) else None

    def _on_line(self, frame: FrameType, event: str, _value: object) -> Any:
        if event == "line":
            self._seen.add((frame.f_code.co_filename, frame.f_lineno))
            self._budget -= 1
            frame.f_trace_lines = self._budget > 0
        return self._on_line


class Recorder(Lines):
    """Also writes down each call of a function with a public name, before it can change its arguments."""

    def __init__(self, sources: Sources) -> None:
        super().__init__(sources)
        self.calls: dict[CodeType, dict[str, Term]] = {}
        self._in_this_test: Counter[CodeType] = Counter()
        self._running: dict[FrameType, Term] = {}
        self._made: dict[int, tuple[object, Term, list[Term]]] = {}
        """By an object's id: the object, the call that made it, and the methods called on it since."""

    def take(self) -> set[Line]:
        self._in_this_test.clear()
        if len(self._made) > _MOST_OBJECTS:
            self._made.clear()
        return super().take()

    def _on_call(self, frame: FrameType, event: str, value: object) -> Any:
        code = frame.f_code
        if not self._sources.file_of(code.co_filename):
            return None
        name = code.co_name
        is_public = name.endswith("__") or name[0] not in "_<"
        if is_public and code.co_flags & inspect.CO_OPTIMIZED:
            self._in_this_test[code] += 1
            is_outside = not (frame.f_back and self._sources.file_of(frame.f_back.f_code.co_filename))
            most = _MOST_CALLS_A_TEST * (8 if is_outside or name == "__init__" else 1)
            if self._in_this_test[code] <= most:
                try:
                    self._record(frame, is_outside)
                except Exception:  # Unwritable, or whatever a strange argument raises when it is looked at
                    return super()._on_call(frame, event, value)
                return self._on_line
        return super()._on_call(frame, event, value)

    def _on_line(self, frame: FrameType, event: str, value: object) -> Any:
        if event == "return" and (made := self._running.pop(frame, None)):
            code = frame.f_code
            is_new = code.co_name == "__init__"
            result = frame.f_locals.get(code.co_varnames[0]) if is_new else value
            is_named = not (is_new and type(result).__name__.startswith("_"))
            is_object = is_named and type(result).__module__ != "builtins"
            # A subclass's __init__ returns after its base's, and is the one that was called.
            if is_object and (is_new or id(result) not in self._made) and sum(1 for _ in walk(made)) < 40:
                self._made[id(result)] = (result, made, [])
        return super()._on_line(frame, event, value)

    def _record(self, frame: FrameType, is_outside: bool) -> None:
        code = frame.f_code
        names, rest, named, values = inspect.getargvalues(frame)
        is_unbound = code.co_name in ("__init__", "__new__") or names[:1] == ["cls"]
        given = [(name, values[name]) for name in names[is_unbound:]]
        given += [("*", one) for one in (values[rest] if rest else ())]
        given += list(values[named].items()) if named else []
        head = (self._sources.file_of(code.co_filename), code.co_firstlineno)
        terms = [(name, self._written(value)) for name, value in given]
        made = Term("recorded", head, tuple(term for _, term in terms), tuple(name for name, _ in terms))
        self._running[frame] = made
        self._keep(code, made)
        if is_outside and names[:1] == ["self"] and not is_unbound and id(values["self"]) in self._made:
            _, start, steps = self._made[id(values["self"])]
            step = made._replace(parts=(SUBJECT, *made.parts[1:]))
            if steps:
                self._keep(code, Term("steps", None, (start, *steps, step)))
            if len(steps) < _MOST_STEPS and not code.co_name.endswith("__"):
                steps.append(step)

    def _keep(self, code: CodeType, term: Term) -> None:
        calls = self.calls.setdefault(code, {})
        if len(calls) < _MOST_CALLS_A_FUNCTION:
            calls[repr(term)] = term

    def _written(self, value: object) -> Term:
        """An argument that cannot be written is left for the search to fill in, or to leave out."""
        try:
            return term_of(value, self._object)
        except (Unwritable, RecursionError):
            return Term("unknown")

    def _object(self, value: Any) -> Term:
        kind = type(value)
        if isinstance(value, enum.Enum):
            return Term("name", (kind.__module__, f"{kind.__qualname__}.{value.name}"))
        if id(value) in self._made:
            return self._made[id(value)][1]
        if isinstance(value, type | FunctionType) and "<" not in value.__qualname__:
            return Term("name", (value.__module__, value.__qualname__))
        if dataclasses.is_dataclass(kind):
            fields = tuple(field.name for field in dataclasses.fields(kind) if field.init)
        elif not (fields := getattr(kind, "_fields", ())):
            raise Unwritable
        parts = tuple(term_of(getattr(value, name), self._object) for name in fields)
        return Term("recorded", (kind.__module__, kind.__qualname__), parts, fields)
