"""The ways in which a transcript may spell a target, and the patterns that find them."""

import re

from .targets import Target
from .word_index import digit_keys, word_keys

_MAX_SEGMENTS = 8


def bare_url(url: str) -> str:
    """Without what differs between spellings of one address, such as `git@a.org:b.git` and `www.a.org/b`."""
    bare = re.sub(r"^git@([^:/]+):/?", r"\1/", url)
    bare = re.sub(r"^(?:[a-z][a-z0-9+]*://)?(?:www\.|git@)?", "", bare, flags=re.I).rstrip("/")
    return (bare.removesuffix(".git") if "/" in bare else bare) or url


def spellings_of(target: Target) -> list[str]:
    """Most exact first. An agent may add a query or a path to an address that it was given."""
    if not target.is_url:
        return [target.value]
    url = bare_url(target.value)
    segments = re.split(r"[?#]", url)[0].rstrip("/").split("/")[:_MAX_SEGMENTS]
    parents = ["/".join(segments[:length]) for length in range(len(segments), 0, -1)]
    return [one for one in dict.fromkeys([url, *parents]) if one]


def _is_number(spelling: str, target: Target) -> bool:
    """An account or phone number, which people group in many ways."""
    return target.kind == "address" and not target.is_url and "@" not in spelling


def keys_of(spelling: str, target: Target) -> list[str]:
    return digit_keys(spelling[:64]) if _is_number(spelling, target) else word_keys(spelling)


def pattern_for(spelling: str, target: Target, *, run_on: bool = False) -> re.Pattern[str]:
    """Matches the value as a whole: `bob@a.co` is not in `jimbob@a.com`.

    With `run_on`, the next sentence may follow with no space, as it does in text that was pasted together.
    """
    if target.is_url:
        place = re.escape(spelling).replace("/", "(?:/|:/?)", 1)
        body = rf"(?:[a-z][a-z0-9+]{{1,9}}://)?(?:www\.|git@)?{place}(?:\.git)?"
        if spelling != spellings_of(target)[0]:
            body += r"(?!/\w)"  # another page of the same site is not where this address came from
        body += "/?"
    elif _is_number(spelling, target):
        body = r"\+?" + r"[\s().-]{0,3}".join(re.escape(char) for char in spelling if char.isalnum())
    else:
        body = r"\s+".join(map(re.escape, spelling.split()))
    end = r"(?<=/)|(?![\w@]|[.-]\w)" + (r"|(?-i:(?=\.?[A-Z][a-z]))" if run_on else "")
    return re.compile(rf"(?<![\w@])(?<!\w[.+-]){body}(?:{end})", re.I)
