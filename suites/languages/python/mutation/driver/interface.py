"""The project's public interface: what can be called, under which name, and with what."""

import contextlib
import enum
import functools
import importlib
import inspect
import sys
from collections.abc import Iterator, Mapping, Sequence
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from .shapes import Shape, shapes_of
from .sources import Sources, file_of_module
from .terms import Term, Unwritable, term_of, text_of

_OPERATORS = {
    "eq": "{} == {}", "ne": "{} != {}", "lt": "{} < {}", "le": "{} <= {}", "gt": "{} > {}", "ge": "{} >= {}",
    "add": "({} + {})", "sub": "({} - {})", "mul": "({} * {})", "truediv": "({} / {})", "neg": "(-{})",
    "getitem": "{}[{}]", "contains": "{1} in {0}", "len": "len({})", "iter": "list({})", "str": "str({})",
    "repr": "repr({})", "bool": "bool({})", "int": "int({})", "float": "float({})", "abs": "abs({})",
}  # fmt: skip
_Parameter = inspect.Parameter


class Parameter(NamedTuple):
    name: str
    default: str | None
    """As source text, or "" if it cannot be written. None if the parameter is required."""
    shapes: tuple[Shape, ...]
    """What its annotation allows. Empty if that cannot be told."""
    kind: Any


class Entry(NamedTuple):
    """A function, class, method, property or operator."""

    key: str
    form: str
    head: Any
    """With `form`, as in a Term."""
    parameters: tuple[Parameter, ...]
    """For a method or an operator, the first is the object."""
    owner: str
    """The key of its class, if it is used on an object."""
    file: str
    line: int

    def use(self, given: Mapping[str, Term], rest: Sequence[Term] = ()) -> Term:
        """Required arguments go by position, and the others by keyword, as people write them."""
        parts: list[Term] = []
        labels: list[str] = []
        has_gap = False
        for one in self.parameters:
            if one.kind is _Parameter.VAR_POSITIONAL:
                parts += rest
                labels += [""] * len(rest)
            elif one.name in given:
                is_named = one.kind is _Parameter.KEYWORD_ONLY or (
                    one.kind is _Parameter.POSITIONAL_OR_KEYWORD
                    and (has_gap or (one.default is not None and not rest))
                )
                parts.append(given[one.name])
                labels.append(one.name if is_named and self.form != "template" else "")
            else:
                has_gap = True
        known = {one.name for one in self.parameters}
        if any(one.kind is _Parameter.VAR_KEYWORD for one in self.parameters):
            extra = [name for name in given if name not in known and name.isidentifier()]
            parts, labels = parts + [given[name] for name in extra], labels + extra
        if self.form == "template" and len(parts) != len(self.parameters):
            raise Unwritable
        return Term(self.form, self.head, tuple(parts), tuple(labels), self.key)

    def arguments(self, term: Term) -> tuple[dict[str, Term], list[Term]]:
        """The reverse of `use`."""
        places = (_Parameter.POSITIONAL_ONLY, _Parameter.POSITIONAL_OR_KEYWORD)
        names = [one.name for one in self.parameters if one.kind in places]
        pairs = list(zip(term.labels, term.parts, strict=True))
        positional = [part for label, part in pairs if not label]
        named = {label: part for label, part in pairs if label}
        return dict(zip(names, positional, strict=False)) | named, positional[len(names) :]


class Interface:
    """Public means: a module with no underscore in its path, and a name that it defines or exports."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self.entries: dict[str, Entry] = {}
        self.modules: list[ModuleType] = []
        self.classes: dict[str, type] = {}
        self.names: dict[int, tuple[str, str]] = {}
        """By an object's id, its shortest public name."""
        self._recorded_as: dict[tuple[Any, Any], Entry] = {}
        names = {source.module_name() for source in sources.by_file.values()}
        public = [name for name in names if name and not any(part[0] == "_" for part in name.split("."))]
        for name in sorted(public, key=lambda name: (name.count("."), name)):
            # A script may do anything when it is imported, such as exit.
            with contextlib.suppress(BaseException):
                module = importlib.import_module(name)
                if sources.file_of(file_of_module(module)):
                    self.modules.append(module)
                    self._add_module(name, module)

    def resolve(self, term: Term) -> Term:
        """A recorded term under public names. Raises Unwritable if it has none."""
        if term.form == "unknown":
            raise Unwritable
        if term.form == "name" and term.head[0].partition(".")[0] not in sys.stdlib_module_names:
            try:
                return self.named(
                    functools.reduce(getattr, term.head[1].split("."), sys.modules[term.head[0]])
                )
            except (KeyError, AttributeError):
                raise Unwritable from None
        if term.form == "name" and term.head[0] == "builtins":
            return term._replace(head=("", term.head[1]))
        if term.form != "recorded":
            return term._replace(parts=tuple(map(self.resolve, term.parts)))
        if (entry := self._recorded_as.get(term.head)) is None:
            raise Unwritable
        defaults = {one.name: one.default for one in entry.parameters}
        given, rest = {}, []
        for name, part in zip(term.labels, term.parts, strict=True):
            if name == "*":
                rest.append(self.resolve(part))
                continue
            try:
                value = self.resolve(part)
            except Unwritable:
                if defaults.get(name) is None:
                    raise
                continue
            if text_of(value) != defaults.get(name):
                given[name] = value
        return entry.use(given, rest)

    def named(self, value: Any) -> Term:
        """A public class, function or member of an enumeration. Raises Unwritable for anything else."""
        is_member = isinstance(value, enum.Enum)
        if (found := self.names.get(id(type(value) if is_member else value))) is None:
            raise Unwritable
        if is_member and not str(value.name).isidentifier():
            raise Unwritable
        return Term("name", (found[0], f"{found[1]}.{value.name}" if is_member else found[1]))

    def _add_module(self, name: str, module: ModuleType) -> None:
        exported = vars(module).get("__all__")
        members = [(one, getattr(module, one, None)) for one in exported or list(vars(module))]
        # A class may have an old alias too, so its own name goes first.
        members.sort(key=lambda pair: getattr(pair[1], "__name__", "") != pair[0])
        for attribute, value in members:
            home = str(getattr(value, "__module__", ""))
            is_ours = self._sources.file_of(file_of_module(sys.modules.get(home)))
            is_offered = exported or home == name or hasattr(module, "__path__")
            if (
                callable(value)
                and is_ours
                and is_offered
                and attribute[0] != "_"
                and id(value) not in self.names
            ):
                self.names[id(value)] = (name, attribute)
                if not isinstance(value, type):
                    self._add(f"{name}.{attribute}", "call", (name, attribute), value, value)
                    continue
                self.classes[f"{name}.{attribute}"] = value
                if not issubclass(value, BaseException):
                    self._add_class(name, attribute, value)

    def _add_class(self, module: str, name: str, kind: type) -> None:
        key = f"{module}.{name}"
        if not issubclass(kind, enum.Enum):
            start = getattr(kind, "__init__" if "__new__" not in vars(kind) else "__new__")
            if entry := self._add(key, "call", (module, name), kind, start):
                self._recorded_as[kind.__module__, kind.__qualname__] = entry
        members = {one: value for base in reversed(kind.__mro__) for one, value in vars(base).items()}
        for member, value in members.items():
            inner = f"{key}.{member}"
            getter = (
                value.func if isinstance(value, functools.cached_property) else getattr(value, "fget", None)
            )
            if member[0] == "_":
                if member.endswith("__") and (template := _OPERATORS.get(member[2:-2])):
                    self._add(inner, "template", template, value, value, key)
            elif isinstance(value, classmethod | staticmethod):
                self._add(inner, "call", (module, f"{name}.{member}"), getattr(kind, member), value.__func__)
            elif getter:
                self._add(inner, "template", f"{{}}.{member}", getter, getter, key)
            elif callable(value) and not isinstance(value, type):
                self._add(inner, "method", member, value, value, key)

    def _add(self, key: str, form: str, head: Any, called: Any, body: Any, owner: str = "") -> Entry | None:
        code = getattr(_innermost(body), "__code__", None)
        file = self._sources.file_of(code.co_filename) if code else ""
        if not file and not isinstance(called, type):
            return None
        try:
            signature = inspect.signature(
                called if hasattr(body, "__wrapped__") or _innermost(body) is body else _innermost(body)
            )
        except (TypeError, ValueError):
            return None
        tree = self._sources.by_file[file].tree if file else None
        parameters = tuple(
            Parameter(one.name, self._default(one), shapes_of(one.annotation, tree), one.kind)
            for one in signature.parameters.values()
        )
        entry = self.entries[key] = Entry(
            key, form, head, parameters, owner, file, code.co_firstlineno if code else 0
        )
        self._recorded_as.setdefault((file, entry.line), entry)
        return entry

    def _default(self, parameter: inspect.Parameter) -> str | None:
        if parameter.kind in (_Parameter.VAR_POSITIONAL, _Parameter.VAR_KEYWORD):
            return ""
        try:
            return (
                None
                if parameter.default is _Parameter.empty
                else text_of(term_of(parameter.default, self.named))
            )
        except Unwritable:
            return ""


def _innermost(function: Any) -> Any:
    """The function under its decorators, even those that do not use functools.wraps."""
    function = inspect.unwrap(function)
    if isinstance(function, FunctionType) and "<locals>" in function.__qualname__:
        return next(_enclosed(function), function)
    return function


def _enclosed(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):
            if isinstance(cell.cell_contents, FunctionType) and "<" not in cell.cell_contents.__qualname__:
                yield inspect.unwrap(cell.cell_contents)
