"""Finds a value in a growing list of texts, without reading them all again for each value."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence

_BLOCK = 4096  # a long text is indexed in blocks of this many characters
_OVERLAP = 1024  # a match may run this far past the block in which it starts
_KEY_SOURCE = 256  # only this much of a value is looked up, so that its words lie within the overlap
_KEY_LENGTH = 32
_DIGITS = 6
_UNINDEXED_SEARCHES = 16  # the hook makes few searches, which cost less than building the index


class WordIndex:
    def __init__(self) -> None:
        self.texts: list[str] = []
        self._blocks: list[tuple[int, int]] = []  # a text's number, and an offset in it
        self._blocks_with: dict[str, list[int]] = defaultdict(list)
        self._indexed = self._searches = 0

    def __len__(self) -> int:
        return len(self._blocks)

    def add(self, text: str) -> None:
        self._blocks += [(len(self.texts), start) for start in range(0, len(text), _BLOCK)]
        self.texts.append(text)

    def search(
        self, pattern: re.Pattern[str], keys: list[str], since: int = 0
    ) -> Iterator[tuple[int, re.Match[str]]]:
        """Each match, with its text's number. `since` is an earlier `len(self)`: older texts are skipped.

        `keys` are the `word_keys` or `digit_keys` of the value, which every match must contain.
        """
        last_text, last_end = -1, 0
        for block in self._candidates(keys, since):
            number, start = self._blocks[block]
            begin = max(start, last_end) if number == last_text else start
            end = start + _BLOCK + _OVERLAP + len(pattern.pattern)
            for match in pattern.finditer(self.texts[number], begin, end):
                if match.start() >= start + _BLOCK:
                    break
                last_text, last_end = number, match.end()
                yield number, match

    def _candidates(self, keys: list[str], since: int) -> Sequence[int]:
        self._searches += 1
        if not keys or self._searches <= _UNINDEXED_SEARCHES:
            return range(since, len(self))
        for block in range(self._indexed, len(self)):
            number, start = self._blocks[block]
            for key in _keys_in(self.texts[number][start : start + _BLOCK + _OVERLAP]):
                self._blocks_with[key].append(block)
        self._indexed = len(self)
        rarest = min((self._blocks_with.get(key, []) for key in keys), key=len)
        return rarest[bisect_left(rarest, since) :]


def word_keys(value: str) -> list[str]:
    """For a value that is matched as whole words, in any case."""
    words = _words(value[:_KEY_SOURCE])
    return list(map(_key, words[:-1] if len(value) > _KEY_SOURCE else words))


def digit_keys(value: str) -> list[str]:
    """For a number, which a text may group in any way: each run of its digits."""
    digits = re.sub("[^0-9]+", "", value)
    return ["#" + digits[at : at + _DIGITS] for at in range(len(digits) - _DIGITS + 1)]


def _keys_in(text: str) -> set[str]:
    words = set(_words(text))
    # In pasted text a value may run into the next sentence, as in `far.exampleRegards`.
    joined = re.compile("(?<=.)[A-Z][a-z]").finditer
    starts = {word[: cut.start()] for word in words for cut in joined(word, 0, _KEY_LENGTH + 2)}
    return {*map(_key, words | starts), *digit_keys(text)}


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text)


def _key(word: str) -> str:
    """To `re.IGNORECASE`, the Turkish dotted and dotless letters are both an `i`."""
    return word[:_KEY_LENGTH].replace("\u0130", "i").replace("\u0131", "i").casefold()
