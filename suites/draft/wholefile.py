"""Claims about each file as a whole, in a script or a hook: a required header, and a limit on size."""

import posixpath
import re
from collections.abc import Sequence

from .. import claims
from ..files import Files, is_under
from ..model import Options
from ..pipelines.model import Step
from ..shell.syntax import simple_commands
from .greps import Grep, from_program, grep_of
from .guesses import CODE, Guess, named_places
from .layout import source_roots
from .surfaces import Surface, flag_values, globs_for, resolve, searches, without, without_globs
from .tools import Check

# Where a script's own test is not known, only a file with none of these is sure to be wrong.
_ANY_HEADER = "(?i)copyright|spdx-|licen[sc]e"
_ABOUT_HEADERS = re.compile(r"licen[sc]e|copyright|spdx|\breuse lint", re.I)
_WANTS_A_MATCH = re.compile(r"(?:if|&&) +! [^\n;]*\b(?:grep|rg)\b|\b(?:grep|rg) +-\w*q[^\n;]*\|\|")
_FAILS = re.compile(r"\bexit +[1-9$]|\bfalse\b|\btest -z|\[ -z|^!", re.M)
_EACH_FILE = re.compile(r"\bfind\b|ls-files|--name-only|\bfor\b|\bxargs\b")
_FEEDS_TEXT = re.compile(r"\b(?:xargs|head|cat|sed)\b")
_SKIPS = re.compile(r"""(?:(?:-not|!) +-(?:i?name|path) +|-path +(?=\S+ +-prune)|:!)["']?([\w./*-]+)""")
_FIND_STARTS = re.compile(r"\bfind +((?:[^\s!(\\|-]\S* +)+)")
_KIB = {"c": 1 / 1024, "": 1 / 2, "k": 1, "M": 1024}
_MOST_READ = 3000


def required_text(step: Step, text: str, greps: Sequence[Grep], files: Files) -> Guess | None:
    """A grep that must match, or a script about licences, for text that most files of some kind hold."""
    quoted = (words for inner in re.findall(r'"\$\((.*)\)"', text) for words in simple_commands(inner))
    greps = [*greps, *filter(None, (grep_of(words) for words in map(from_program, quoted) if words))]
    must_match = _WANTS_A_MATCH.search(text) and _EACH_FILE.search(text)
    wanted = [
        grep
        for grep in greps
        if not grep.inverted and re.search(r"\w{4}", grep.pattern)
        if grep.lists_missing or (must_match and (grep.operands or _FEEDS_TEXT.search(text)))
    ]
    patterns = [grep.pattern for grep in wanted]
    if not greps and _ABOUT_HEADERS.search(step.script + step.title):
        patterns = [_ANY_HEADER]
    for pattern in patterns:
        if surface := _holding(pattern, files.paths, named_places(step, files), files):
            is_whole_check = len(greps) == 1 and greps[0].lists_missing and _FAILS.search(text)
            is_evident = bool(wanted and (is_whole_check or _ABOUT_HEADERS.search(pattern)))
            return Guess(claims.REQUIRED_CONTENT, surface, Options(pattern=pattern), is_evident)
    return None


def _holding(pattern: str, paths: Sequence[str], named: Sequence[str], files: Files) -> Surface:
    """Each top folder and suffix where most files match. A lone file counts if its place is `named`."""
    groups: dict[tuple[str, str], dict[str, bool]] = {}
    for path in [path for path in paths if path.endswith(CODE) and path[0] != "."][:_MOST_READ]:
        if (text := files.text(path)).strip():
            key = (path.partition("/")[0], posixpath.splitext(path)[1])
            groups.setdefault(key, {})[path] = searches(f"(?m){pattern}", text)
    kept = {
        key: group
        for key, group in groups.items()
        if 2 * sum(group.values()) >= len(group)
        and (sum(group.values()) > 1 or any(is_under(place, key[0]) for place in named))
    }
    surface = tuple(glob for top, ending in kept for glob in globs_for([top], [ending], files))
    holds = {path: does for group in kept.values() for path, does in group.items()}
    # What lacks the text today may be exempt on purpose.
    return without(surface, lambda path: not holds[path], files, holds)


def size_limit(step: Step, text: str, files: Files) -> Guess | None:
    values = dict(re.findall(r"""\b(\w+)=["']?(\d+[ckM]?)\b""", text)) | dict(step.env)
    text = re.sub(r"\$\{?(\w+)\}?", lambda found: values.get(found[1], found[0]), text)
    limit = re.search(r"""(?:-gt|\$1 *>) *["']?(\d{2,8})\b""", text) if _EACH_FILE.search(text) else None
    if found := re.search(r"""-size +["']?\+(\d{1,9})([ckM]?)\b""", text):
        options = Options(max_kb=int(-(-int(found[1]) * _KIB[found[2]] // 1)))
    elif limit and re.search(r"""wc -l *(?:< *)?["']?\$|xargs[^|\n]* wc -l|-exec wc -l""", text):
        options = Options(max_lines=int(limit[1]))
    elif limit and re.search(r"wc -c|\bstat\b|cat-file -s", text):
        options = Options(max_kb=-(-int(limit[1]) // 1024))
    else:
        return None
    if _reads_only_untracked(step, text, files):
        return None
    skipped = [re.sub(r"^\*/", "**/", word).removesuffix("/*") for word in _SKIPS.findall(text)]
    text = _SKIPS.sub("", text)
    places = [place for place in named_places(step, files) if not files.is_regular(place) and place in text]
    endings = re.findall(r"\*(\.\w+)", text) or (CODE if options.max_lines else ())
    everywhere = source_roots(files, step.folder, "") if options.max_lines else [step.folder]
    surface = without_globs(globs_for(places or everywhere, endings, files), skipped, step.folder, files)
    if not (surface and 0 < options.max_kb + options.max_lines <= 65536):
        return None
    is_evident = (
        found and _FAILS.search(text) and not re.search(r"-delete|-exec (?!echo|ls|false)|grep -\w*v", text)
    )
    return Guess(claims.SIZE_LIMIT, surface, options, bool(is_evident))


def _reads_only_untracked(step: Step, text: str, files: Files) -> bool:
    """A limit on what a build writes, as in `find dist -size`, says nothing of the repository's own files."""
    starts = [word.strip("\"'") for found in _FIND_STARTS.findall(text) for word in found.split()]
    return bool(starts) and not (
        resolve(starts, step.folder, files) or re.search("ls-files|--name-only", text)
    )


def by_hook(check: Check, files: Files) -> Guess | None:
    hook = check.tool.hook
    if not (check.is_hook and (hook.size_flag or hook.header_flag)):
        return None

    def is_skipped(path: str) -> bool:
        is_chosen = all(searches(text, path) for text in check.only)
        return not is_chosen or any(searches(text, path) for text in check.never)

    given = next(flag_values(check.arguments, re.compile(hook.size_flag or hook.header_flag)), "")
    if hook.size_flag:
        limit = int(given) if given.isdecimal() else hook.default_kb
        surface = without(globs_for(["."], (), files), is_skipped, files)
        options = Options(max_kb=limit, fix=hook.fix)
        return (
            Guess(claims.SIZE_LIMIT, surface, options, True, hook=check.words[-1])
            if 0 < limit <= 65536
            else None
        )
    line = files.text(given or hook.default_header).strip().partition("\n")[0].strip()
    # A hook may keep the year current.
    pattern = re.sub(r"\d{4}(?:\\-\d{4})?", r"[\\d, -]+", re.escape(line).replace("\\ ", " "))
    paths = [path for path in files.paths if not is_skipped(path)]
    surface = without(_holding(pattern, paths, paths, files), is_skipped, files) if pattern else ()
    return (
        Guess(claims.REQUIRED_CONTENT, surface, Options(pattern=pattern), False, hook=check.words[-1])
        if surface
        else None
    )
