"""Making calls: from annotations, by varying known calls, and by making one simpler."""

import ast
import enum
import math
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from .interface import Entry, Interface, Parameter
from .shapes import Shape, fits
from .terms import SUBJECT, Term, Unwritable, call, literal, replaced, text_of, walk, without

_USUAL_NUMBERS = (0, 1, 2, 3, 5, 9, 10, 11, 12, 20, 50, 99, 100, 101, 1000, -1, -2)
_USUAL_WORDS = ("", "a", "abc", "Hello World", "a b", "1", "12", " x ")
_SPANS = ("days", "hours", "minutes", "seconds", "milliseconds", "microseconds")
_STANDARD = {
    "timedelta": call("datetime", "timedelta", seconds=literal(1)),
    "date": call("datetime", "date", *map(literal, (2020, 1, 15))),
    "datetime": call("datetime", "datetime", *map(literal, (2020, 1, 15, 12, 30))),
    "time": call("datetime", "time", literal(12), literal(30)),
    "Decimal": call("decimal", "Decimal", literal("1.5")),
    "Fraction": call("fractions", "Fraction", literal(1), literal(2)),
    "slice": call("", "slice", literal(0), literal(2)),
}
_MOST_KNOWN_ARGUMENTS = 400
_GUESSES = tuple(map(Shape, ("int", "int", "str", "str", "float", "list")))


class Constants:
    """The numbers and strings in some code."""

    def __init__(self, nodes: Iterable[ast.AST | None]) -> None:
        inside = [one for node in nodes if node for one in ast.walk(node)]
        remarks = {id(one.value) for one in inside if isinstance(one, ast.Expr)}
        values: list[Any] = [
            one.value for one in inside if isinstance(one, ast.Constant) and id(one) not in remarks
        ]
        values += [
            one.attr.lower() for one in inside if isinstance(one, ast.Attribute) and one.attr.isupper()
        ]
        self.numbers = list(dict.fromkeys(v for v in values if type(v) in (int, float) and abs(v) < 1e120))
        self.words = list(
            dict.fromkeys(v for v in values if type(v) is str and len(v) <= 20 and "%" not in v)
        )


class Variation:
    def __init__(self, interface: Interface, calls: Iterable[Term]) -> None:
        self._interface = interface
        self.random = random.Random(0)
        self.constants: Sequence[Constants] = ()
        """Those nearest to the mutant come first."""
        self._used: dict[tuple[str, str], dict[str, Term]] = {}
        """By entry and parameter, the arguments that are known. The entry "" stands for any."""
        self._objects: dict[str, dict[str, Term]] = {}
        self.familiar: set[object] = set()
        """The literals that tests and documentation use."""
        for term in calls:
            self.familiar |= {one.head for _, one in walk(term) if one.form == "literal"}
            self.learn(term)

    def learn(self, term: Term) -> None:
        """Its objects and arguments will be tried in other calls."""
        for _, one in walk(term):
            if entry := self._interface.entries.get(one.entry):
                self._learn(entry, one)

    def _learn(self, entry: Entry, term: Term) -> None:
        if (
            entry.key in self._interface.classes
            and len(self._objects.get(entry.key, ())) < _MOST_KNOWN_ARGUMENTS
        ):
            self._objects.setdefault(entry.key, {})[text_of(term)] = term
        given = entry.arguments(term)[0]
        for one in entry.parameters[bool(entry.owner) :]:
            if one.name in given and fits(given[one.name], one.shapes):
                for key in (entry.key, ""):
                    if len(known := self._used.setdefault((key, one.name), {})) < _MOST_KNOWN_ARGUMENTS:
                        known[text_of(given[one.name])] = given[one.name]

    def is_plausible(self, term: Term) -> bool:
        """Tests pass wrong types on purpose. A killing test that did would fail the type checker."""
        for _, one in walk(term):
            is_date = one.form == "call" and one.head in (("datetime", "date"), ("datetime", "datetime"))
            if is_date and one.parts[0].head not in range(1900, 2100):
                return False
            if entry := self._interface.entries.get(one.entry):
                given = entry.arguments(one)[0]
                if not all(fits(given[p.name], p.shapes) for p in entry.parameters if p.name in given):
                    return False
        return True

    def fresh(self, entry: Entry, subject: Term | None = None, depth: int = 0) -> Term:
        """Raises Unwritable if there is no way to make one of its arguments."""
        given = {}
        for at, one in enumerate(entry.parameters):
            if at == 0 and entry.owner:
                given[one.name] = subject or self._object(entry.owner, depth)
            elif one.default is None or (one.kind.name[:3] != "VAR" and self.random.random() < 0.25):
                given[one.name] = self._argument(entry, one, depth)
        many = [one for one in entry.parameters if one.kind.name == "VAR_POSITIONAL"]
        rest = [self._argument(entry, one, depth) for one in many for _ in range(self.random.randrange(4))]
        return entry.use(given, rest)

    def varied(self, term: Term) -> tuple[Term, tuple[int, ...]]:
        """`term` with one part changed, and the place of that part."""
        places = list(walk(term))
        place, part = self.random.choice(places)
        if self.random.random() < 0.1:
            # Comparisons often turn on two arguments being equal, which chance alone seldom makes them.
            alike = [one for _, one in places if _kind_of(one) == _kind_of(part)]
            return replaced(term, place, self.random.choice(alike)), place
        with suppress(Unwritable):
            if not place and self.random.random() < 0.3 and (longer := self._with_a_step(term)):
                return longer, ()
            return replaced(term, place, self._other(part)), place
        return term, ()

    def _other(self, term: Term) -> Term:
        rng = self.random
        if term.form == "literal":
            return literal(self._other_value(term.head))
        if entry := self._interface.entries.get(term.entry):
            given, rest = entry.arguments(term)
            choices = [one for one in entry.parameters if one.kind.name[:3] != "VAR"]
            if not choices:
                return self.fresh(entry)
            one = rng.choice(choices)
            if one.default is not None and one.name in given and rng.random() < 0.4:
                del given[one.name]
            elif entry.owner and one is entry.parameters[0]:
                given[one.name] = (
                    given[one.name] if given[one.name] == SUBJECT else self._object(entry.owner, 0)
                )
            else:
                given[one.name] = self._argument(entry, one, 0)
            return entry.use(given, rest)
        if term.head == ("datetime", "timedelta"):
            spans = dict(zip(term.labels, term.parts, strict=True)) if rng.random() < 0.3 else {}
            return call(*term.head, **spans | {rng.choice(_SPANS): literal(self._number(1))})
        if term.head == ("", "slice"):
            return call(*term.head, *(literal(rng.choice((None, None, 0, 1, 2, 3, -1))) for _ in range(2)))
        if term.form in ("list", "tuple", "set", "dict") and term.parts:
            step = 2 if term.form == "dict" else 1
            at = rng.randrange(len(term.parts) // step) * step
            if rng.random() < 0.5:
                return without(term, at, step)
            return term._replace(parts=term.parts + tuple(map(self._other, term.parts[at : at + step])))
        return term

    def _with_a_step(self, term: Term) -> Term | None:
        """Calls one more method on the object first, or looks at the object afterwards."""
        last = term.parts[-1] if term.form == "steps" else term
        entry = self._interface.entries.get(last.entry)
        if entry is None or not entry.owner:
            return None
        if term.form != "steps":
            term = Term("steps", None, (last.parts[0], last._replace(parts=(SUBJECT, *last.parts[1:]))))
        others = [one for one in self._interface.entries.values() if one.owner == entry.owner]
        step = self.fresh(self.random.choice(others), SUBJECT)
        at = self.random.randint(1, len(term.parts))
        parts = (*term.parts[:at], step, *term.parts[at:])
        is_sensible = len(parts) <= 7 and all(one.form == "method" for one in parts[1:-1])
        return term._replace(parts=parts) if is_sensible else None

    def _argument(self, entry: Entry, parameter: Parameter, depth: int) -> Term:
        rng = self.random
        known = self._used.get((entry.key, parameter.name)) or self._used.get(("", parameter.name))
        if known and rng.random() < (0.5 if parameter.shapes else 0.9):
            return rng.choice(list(known.values()))
        if not parameter.shapes and parameter.default not in (None, "", "None"):
            with suppress(ValueError, SyntaxError):
                if type(usual := ast.literal_eval(str(parameter.default))) in (bool, int, float, str):
                    return literal(self._other_value(usual))
        if entry.form == "template" and not parameter.shapes and rng.random() < 0.5:
            return self._object(entry.owner, depth)
        return self._of_shape(parameter.shapes, depth)

    def _of_shape(self, shapes: Sequence[Shape], depth: int) -> Term:
        rng = self.random
        shape = rng.choice([one for one in shapes if one.kind not in ("any", "...")] or _GUESSES[: 6 - depth])
        kind, inside = shape.kind, [*shape.inside, (), ()]
        if kind in ("int", "float", "str", "bytes", "bool"):
            start = {"int": 1, "float": 1.5, "str": "a", "bytes": b"a", "bool": rng.random() < 0.5}[kind]
            return literal(self._other_value(start))
        if kind in ("none", "literal"):
            return literal(shape.value)
        if kind in _STANDARD:
            return self._other(_STANDARD[kind])
        if depth > 2:
            raise Unwritable
        if kind == "tuple" and shape.inside and shape.inside[-1][:1] != (Shape("..."),):
            return Term("tuple", None, tuple(self._of_shape(one, depth + 1) for one in shape.inside))
        if kind in ("list", "sequence", "tuple", "set", "dict"):
            each = [one or (rng.choice(_GUESSES[:4]),) for one in inside[: 1 + (kind == "dict")]]
            parts = [self._of_shape(one, depth + 1) for _ in range(rng.randrange(4)) for one in each]
            return Term("list" if kind == "sequence" else kind, None, tuple(parts))
        for key in self._interface.classes:
            if key.endswith(f".{kind}"):
                return self._object(key, depth)
        raise Unwritable

    def _object(self, key: str, depth: int) -> Term:
        interface, known = self._interface, self._objects.get(key)
        if issubclass(kind := interface.classes[key], enum.Enum) and len(kind):
            return interface.named(self.random.choice(list(kind)))
        if known and self.random.random() < 0.8:
            return self.random.choice(list(known.values()))
        if key not in interface.entries or depth > 2:
            raise Unwritable
        return self.fresh(interface.entries[key], depth=depth + 1)

    def _other_value(self, value: object) -> object:
        if type(value) is bool:
            return not value
        if isinstance(value, int) and self.random.random() < 0.9:
            return self._number(value)
        if isinstance(value, int | float):
            whole = self._number(int(value) if math.isfinite(value) else 1)
            step = self.random.choice((0, 0, 0.5, -0.5, 0.25, 0.1, -0.1, 0.01, -0.01, 0.001))
            if self.random.random() < 0.2:
                # Just below a round number, where rounding carries over.
                return float(f"{whole * (1 - 10.0 ** -self.random.randint(3, 7)):.12g}")
            scale = 10.0 ** -self.random.choice((0, 0, 0, 0, 1, 3, 6, self.random.randrange(36)))
            return float(f"{(whole + step) * scale:.12g}")
        if isinstance(value, bytes):
            return self._word(value.decode("latin-1")).encode("latin-1", "replace")
        return self._word(value) if isinstance(value, str) else value

    def _nearby(self, groups: list[Sequence[Any]], usual: Sequence[Any]) -> Any:
        """A constant, most often one of those nearest to the mutant."""
        groups = [group for group in (*groups, usual) if group]
        return self.random.choice(groups[min(int(self.random.expovariate(0.6)), len(groups) - 1)])

    def _number(self, value: int) -> int:
        rng = self.random
        one, other = (
            int(self._nearby([c.numbers for c in self.constants], _USUAL_NUMBERS)) for _ in range(2)
        )
        step = rng.choice((0, 0, 1, -1))
        found: int = rng.choice(
            (
                one + step,
                one + step,
                one * other + step,
                one * rng.choice((2, 3, 10)) + step,
                value + rng.choice((1, -1, one, -one)),
                value * rng.choice((2, 10, 1000, -1, one)),
                value // rng.choice((2, 10, 1000)),
                rng.choice(_USUAL_NUMBERS),
                rng.choice((10, 10, 2, one)) ** rng.randint(1, 11) * rng.choice((1, 1, 5)) + step,
                10 ** min(abs(one), 101) * rng.choice((1, 1, 2, 10, 100)),
                int(10 ** rng.uniform(0, 8)),
            )
        )
        return found if found.bit_length() < 380 else one

    def _word(self, text: str) -> str:
        rng = self.random
        if "%" in text or "{" in text:
            # A format stays a format: only its precision changes.
            return re.sub(r"(?<=\.)\d", str(rng.randrange(4)), text)
        word: str = self._nearby([one.words for one in self.constants], _USUAL_WORDS)
        pieces = re.findall(r"\d+|[^\W\d]+|.", text, re.S) or [""]
        at = rng.randrange(len(pieces))
        before, piece, after = "".join(pieces[:at]), pieces[at], "".join(pieces[at + 1 :])
        number = str(abs(self._number(int(piece) if piece.isdecimal() else 1)))
        changed = number if piece.isdecimal() else word
        return rng.choice(
            (
                *[before + changed + after] * 4,
                *[word] * 2,
                before + after,
                before,
                piece + after,
                before + piece + piece + after,
                before + piece + word + after,
                before + number + after,
                text + "".join(pieces[-2:]),
                text + word,
                word + text,
                rng.choice((text.upper(), text.lower(), f" {text}", f"{text} ")),
                rng.choice(_USUAL_WORDS),
            )
        )[:100]

    def simpler(self, term: Term) -> Iterator[Term]:
        """Terms with one part dropped, or made smaller or rounder."""
        for place, part in walk(term):
            for new in self._smaller(part):
                yield replaced(term, place, new)

    def _smaller(self, term: Term) -> Iterator[Term]:
        if entry := self._interface.entries.get(term.entry):
            given, rest = entry.arguments(term)
            required = {one.name for one in entry.parameters if one.default is None}
            yield from (
                entry.use({k: v for k, v in given.items() if k != name}, rest)
                for name in given.keys() - required
            )
            yield from (entry.use(given, rest[:at] + rest[at + 1 :]) for at in range(len(rest)))
            for name in given:
                known = sorted(self._used.get((entry.key, name), {}).items(), key=lambda pair: len(pair[0]))
                yield from (entry.use(given | {name: value}, rest) for _, value in known[:12])
        elif term.form == "steps" and len(term.parts) == 2:
            yield term.parts[1]._replace(parts=(term.parts[0], *term.parts[1].parts[1:]))
        elif term.form == "steps":
            yield from (without(term, at) for at in range(1, len(term.parts)))
        elif term.form in ("list", "tuple", "set", "dict") or term.head == ("datetime", "timedelta"):
            step = 2 if term.form == "dict" else 1
            yield from (without(term, at, step) for at in range(0, len(term.parts), step))
        elif term.form == "literal":
            yield from map(literal, _smaller_values(term.head))


def _kind_of(term: Term) -> object:
    return term.form, type(term.head) if term.form == "literal" else term.head


def _smaller_values(value: object) -> Iterator[object]:
    if isinstance(value, int | float) and type(value) is not bool and math.isfinite(value):
        rounded = [float(f"{value:.{digits}g}") for digits in (1, 2, 3, 4, 6)]
        yield from (1, 2, 10, abs(value), int(value), int(value) // 2, int(value) // 1000)
        yield from (int(value) % 10, int(value) % 100)
        yield from (one if isinstance(value, float) or abs(one) > 1e15 else int(one) for one in rounded)
    elif isinstance(value, str):
        yield from [int(value)] if value.isdecimal() else []
        pieces = re.findall(r"\d+|[^\W\d]+|.", value, re.S)
        for at, piece in enumerate(pieces):
            yield "".join(pieces[:at])
            yield from ("".join(pieces[:at] + pieces[at + gap :]) for gap in (1, 2))
            yield "".join([*pieces[:at], "1" if piece.isdecimal() else piece, *pieces[at + 1 :]])
