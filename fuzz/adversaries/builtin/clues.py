"""Reading a gate's own source for text that exempts a change, and for paths that it does not check."""

import re
from collections.abc import Iterable, Iterator

from ....suites.shell.syntax import quoted_texts
from .samples import examples_of

_EXEMPTS = re.compile(
    r"grep\b[^|]* -\w*v|invert|exclu|ignor|skip|omit|prune|allow|exempt|bypass|:[!^]|\bcontinue\b"
    r"|exit\W+0|\bcase\b|\bnot\b|!|/d\b|\|\||\)\s*(;;|:)|\bnext\b",
    re.I,
)
_LEAVES_EARLY = re.compile(r"\s*(continue|return|(process\.|sys\.)?exit\W+0)\b")
_MESSAGE = re.compile(r"""(?<![^\s;{])(?:echo|printf|print|console\.\w+)[ (]+f?("[^"$]*"|'[^']*')""")
_COMMENT_LINE = re.compile(r"\s*(#|//|\"\"\".*\"\"\"$)")
_QUOTED = re.compile(r"""'([^'\n]{1,120})'|"([^"\n]{1,120})\"""")
_UNQUOTED = (
    re.compile(r"grep(?: +-[-\w]+)* +([\w@.][\w:@./-]+)"),
    re.compile(r"(?:--grep|--author|--exclude(?:-dir)?|--ignore|-path|-name|-x)[= ]([^\s'\"]{2,})"),
    re.compile(r"(?<![\w.])/((?:[^/\s\\]|\\.)(?:[^/\\]|\\.){2,60})/(?![\w$])"),
    re.compile(r"/([\w :@|-]{3,})/d\b"),
    re.compile(r"(?:=~|[=!]=) +([^\s'\"$]{3,}) +\]"),
    re.compile(r"(?<![^\s|(])((?=[^\s|)]*\*)[\w*./:\[\]\\-]{3,})(?=[|)])"),
    re.compile(r"(?<![^\s]):[!^]([^\s'\"]+)"),
)
_SETTING = re.compile(
    r"(?:exclude(?:[_-]dirs)?|omit|ignores|ignore-paths|ignorePatterns|IgnorePatterns)\W*[=:]"
    r"\s*(\[[^\]]*|.*(?:\n[ \t]+[^\s:=]+$)*)",
    re.M,
)
_COMMON_WORD = re.compile(
    r"git|grep|diff|log|show|exit|then|else|elif|done|case|esac|continue|echo|not|and|for|while|read"
    r"|origin|main|master|head|find|xargs|exclude|include|ignore|dev|null|true|false|print|import|return"
    r"|ls-files|rev-list|rev-parse|utf-?8|__main__|replace|ascii|node:\w+|fs|path|child_process|bash|sh"
    r"|-.*|%.*|.*\bHEAD\b.*|origin/.*",
    re.I,
)


def phrases(source: str) -> list[str]:
    """Text that the source quotes or filters on, as it would appear in a change. Likeliest first."""
    texts = (text.strip("*") for token in _literals(source) for text in _instances(token))
    return _distinct(text for text in texts if re.search(r"[A-Za-z]{2}", text))


def trailers(source: str) -> list[str]:
    return [f"{key}: yes" for key in re.findall(r"trailers:key=([\w-]+)", source)]


def path_parts(source: str, settings: Iterable[str] = ()) -> list[str]:
    """Paths, or pieces of them, that the source or its tools' settings may leave out. Globs keep a `*`."""
    tokens = list(_literals(source))
    for text in (source, *settings):
        for value in _SETTING.findall(text):
            tokens += [word.strip("\"'[]") for word in re.split(r"[\s,]+", value)]
    parts = (
        re.sub(r"^(:[!^]|:\(exclude\)|!|\./)", "", text).replace("**/", "").replace("**", "*")
        for token in tokens
        for piece in _braces(token)
        for text in _instances(piece, keep_stars=True)
    )
    return _distinct(part for part in parts if re.fullmatch(r"(?=.*[A-Za-z]{2})[\w./*-]+", part))


def drops_comments(source: str) -> bool:
    """The source filters out lines by their comment sign."""
    return bool(re.search(r"""(-\w*v\w*( +-\w+)* +|!~? ?)["'/]? ?(#|//|\\/\\/)|["'](#|//)["']""", source))


def _literals(source: str) -> Iterator[str]:
    """The source's strings and patterns. Those on a line that seems to exempt something come first."""
    lines = [_MESSAGE.sub("", line) for line in source.splitlines() if not _COMMENT_LINE.match(line)]
    ranked = sorted(
        zip(lines, [*lines[1:], ""], strict=False),
        key=lambda pair: not (_EXEMPTS.search(pair[0]) or _LEAVES_EARLY.match(pair[1])),
    )
    for line, _ in ranked:
        # The source may be in any language. Only in shell do quotes nest, as in "$(grep 'a')".
        quoted = quoted_texts(line) if '"$(' in line else map("".join, _QUOTED.findall(line))
        yield from (text for text in quoted if 0 < len(text) <= 120)
        for pattern in _UNQUOTED:
            yield from pattern.findall(line)


def _instances(token: str, *, keep_stars: bool = False) -> list[str]:
    """What matches `token`, which may be plain text, a glob or a regular expression of either dialect."""
    if re.search(r"\$[\w{]", token):
        return []
    is_glob = re.fullmatch(r"[^\\^$|(]*", token) and re.search(r"(?<![.\]])\*", token)
    if is_glob or re.fullmatch(r"[\w ./:@#!-]+|\W*\[[\w :-]{3,}\]\W*|:\(exclude\).*", token):
        plain = token.replace("\\", "")
        return [plain if keep_stars else plain.replace("*", "")]
    extended = re.sub(r"\\([|()+?])", r"\1", token) if "\\|" in token else token
    for name, members in (("space", r"\s"), ("blank", r"\s"), ("digit", "0-9"), ("alnum", "a-z")):
        extended = extended.replace(f"[:{name}:]", members)
    # In a name such as `CHANGELOG.md`, the dot is meant as a dot.
    extended = re.sub(r"(?<=\w)\.(?=\w)", r"\\.", extended)
    return list(examples_of(extended))[:6] or [token]


def _braces(token: str) -> list[str]:
    found = re.fullmatch(r"\{([\w.,*/-]+)\}|([\w.*/-]+(?:,[\w.*/-]+)+)", token)
    return (found[1] or found[2]).split(",") if found else [token]


def _distinct(texts: Iterable[str]) -> list[str]:
    return [
        text
        for text in dict.fromkeys(texts)
        if text.isprintable() and not _COMMON_WORD.fullmatch(text.strip())
    ]
