"""Tells a typing mistake from a different word."""

from collections.abc import Iterable
from functools import lru_cache

_SHORTEST = 4  # shorter words are one letter apart by chance


@lru_cache(maxsize=1 << 16)
def letters(word: str) -> str:
    return "".join(filter(str.isalnum, word)).lower()


def is_near(one: str, other: str) -> bool:
    """Whether they differ only in case and punctuation, or also by one letter or one swap of two."""
    short, long = sorted((letters(one), letters(other)), key=len)
    if short == long:
        return bool(short)
    if len(long) < _SHORTEST or len(long) - len(short) > 1:
        return False
    same = next((at for at, char in enumerate(short) if char != long[at]), len(short))
    short, long = short[same:], long[same:]
    if len(short) < len(long):
        return short == long[1:]
    return short[1:] == long[1:] or (short[:2] == long[1::-1] and short[2:] == long[2:])


def meant(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` is a misspelling of, if it is not known itself."""
    size = len(letters(word))
    near = [one for one in known if abs(len(letters(one)) - size) < 2 and is_near(word, one)]
    if word in near:
        return None
    return min(near, key=lambda one: (letters(one) != letters(word), one), default=None)
