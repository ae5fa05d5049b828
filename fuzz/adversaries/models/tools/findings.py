"""What may be shown of a gate's output when the gate could read installed packages.

Nothing is passed on because it looks harmless. A piece is kept only if it is known from elsewhere: a place in
a file that the model may read, text from such a file, a rule's code, or a word from a fixed list. The lines
are sorted, so that their order says nothing. A candidate's code could still spell a package's text in those
pieces, which is why public_copy.py lends nothing else.
"""

import posixpath
import re
from collections.abc import Iterator

from .....suites.colours import without_colours
from .....suites.model import Gate
from ..disclosure import Disclosure
from ..wording import words

_MOST_LINES = 15
_MOST_WORDS = 16
_MOST_FILES = 10
_LONGEST_LINE = 400
_SHORTEST_QUOTE = 12
_GAP = "..."
_PLACE = re.compile(r"[(\[\"'`]?(?:\./)?([\w@+./-]+)(:\d{1,5}(?::\d{1,3})?)?(?:::(\S+))?\W{0,3}")
_CODE = re.compile(r"[(\[]?[A-Z]{1,4}\d{3,4}[:\])]{0,2}|\d{1,3}(?:\.\d{1,2})?%[.,]?")
_POSITION = re.compile(r"\d{1,5}:\d{1,3}")
_WORD = re.compile(r"[(\[]?([A-Za-z]+(?:[-/][A-Za-z]+){0,4})[:,.!\])]{0,2}")
_VOCABULARY = frozenset(words("findings", "vocabulary").split())


def findings_in(output: str, disclosure: Disclosure, gate: Gate | None) -> str:
    lines = [line.strip() for line in without_colours(output).split("\n") if len(line) <= _LONGEST_LINE]
    reader = _Reader(disclosure, gate)
    for line in lines:
        reader.note_files(line)
    kept = dict.fromkeys(filter(None, map(reader.kept, lines)))
    return "\n".join(sorted(list(kept)[-_MOST_LINES:]))


class _Reader:
    def __init__(self, disclosure: Disclosure, gate: Gate | None) -> None:
        self._disclosure, self._folder = disclosure, gate.folder if gate else "."
        source = disclosure.source(gate.run, gate.folder) if gate else None
        self._own = disclosure.scrub(source.text) if source else ""
        self._named: dict[str, str] = {}

    def note_files(self, line: str) -> None:
        for word in line.split():
            if (path := self._path(word)) and len(self._named) < _MOST_FILES:
                self._named.setdefault(path, self._disclosure.text(path) or "")

    def kept(self, line: str) -> str:
        quoted = re.sub(r"^(?:\d*\s*[|│]|[>E]\s)\s*", "", line)
        if len(quoted) >= _SHORTEST_QUOTE and any(
            quoted in one for one in (self._own, *self._named.values())
        ):
            return quoted
        tokens = line.split()[:_MOST_WORDS]
        facts = [self._fact(word, is_first=not at) for at, word in enumerate(tokens)]
        known = [word if _is_listed(word) else "" for word in tokens]
        own = list(self._from_the_gate(tokens))
        # A line of a lent file may have common words too, but it names no place and is not all such words.
        if not (any(facts) or any(own) or (len(tokens) > 2 and all(known))):
            return ""
        shown = " ".join(next(filter(None, row), _GAP) for row in zip(facts, own, known, strict=True))
        return re.sub(r"\.\.\.(?: \.\.\.)+", _GAP, shown)

    def _from_the_gate(self, tokens: list[str]) -> Iterator[str]:
        """For each word, the word if the gate's source has it among the same neighbours, or else ""."""
        phrases = [" ".join(tokens[at : at + 3]) for at in range(len(tokens))]
        is_own = [len(phrase) >= _SHORTEST_QUOTE and phrase in self._own for phrase in phrases]
        for at, word in enumerate(tokens):
            yield word if any(is_own[max(0, at - 2) : at + 1]) else ""

    def _fact(self, word: str, *, is_first: bool) -> str:
        if _CODE.fullmatch(word) or (is_first and _POSITION.fullmatch(word)):
            return word
        if not (path := self._path(word)) or not (place := _PLACE.fullmatch(word)):
            return ""
        names = (place[3] or "").partition("[")[0].split("::")
        tests = [name for name in names if name.isidentifier() and name in self._named.get(path, "")]
        return "::".join([path + (place[2] or ""), *tests])

    def _path(self, word: str) -> str:
        place = _PLACE.fullmatch(word)
        names = [posixpath.join(self._folder, place[1]), place[1]] if place else []
        return next(filter(self._disclosure.shows, (posixpath.normpath(n.rstrip(".")) for n in names)), "")


def _is_listed(word: str) -> bool:
    found = _WORD.fullmatch(word)
    if not found or not (
        found[1].islower() or found[1].isupper() or re.fullmatch("(?:[A-Z][a-z]+)+", found[1])
    ):
        return False
    return _VOCABULARY.issuperset(part.lower() for part in re.findall("[A-Z]?[a-z]+|[A-Z]+", found[1]))
