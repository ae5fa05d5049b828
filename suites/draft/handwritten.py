"""What a gate that runs no known tool is for. Most are `git diff` and `grep`: frozen paths, banned text."""

import re
import tomllib
from dataclasses import replace
from pathlib import Path

from .. import claims
from ..files import Files, join, parents
from ..globs import matcher
from ..languages import suffixes_of
from ..model import Options
from ..pipelines.model import Step
from ..shell.scripts import written_by
from ..shell.sources import source_of
from .boundaries import by_contracts, by_grep
from .fragments import news_fragments
from .greps import Grep, from_program, grep_of
from .guesses import CODE
from .guesses import Guess as Guess
from .layout import source_roots
from .surfaces import (
    Surface,
    escaped,
    flag_values,
    globs_for,
    guarded,
    resolve,
    searches,
    without,
    without_globs,
)
from .tools import commands_in
from .wholefile import required_text, size_limit

_CHANGELOG = re.compile(r"change(?:log|s\b|set)|\bnews|history\.|release[-_]?notes", re.I)
_BASE = re.compile(r"origin/|\{\{(?:baseline|head|merge)\}\}|FETCH_HEAD|HEAD[~^]|\.\.|\$|^(?:main|master)$")
_CAN_FAIL = re.compile(
    r"\bexit +[1-9$]|\bfalse\b|(?:^|&& *)(?:!|test |\[)|--exit-code|--quiet|\bgrep\b", re.M
)
# The shapes of a script that is meant to fail when grep or diff finds something.
_FAILS_ON_MATCH = re.compile(
    r"\bif +(?!!|\[+ +-z)[^\n]*?(?:grep|rg|git diff)[^\n]*\s+then\b"
    r"(?:(?!\b(?:else|fi|if)\b|\|\||&&).)*\bexit +[1-9]"
    r"|^! *(?:git|grep|rg)\b|\b(?:grep|rg)\b[^\n|]*&&[^\n|]*\bexit +[1-9]",
    re.M | re.S,
)
# A script that compares a count with a limit allows some matches on purpose.
_ALLOWANCE = re.compile(r"""-(?:gt|lt|le|ne|eq) +["']?[1-9$]|-ge +(?!["']?1\b)""")
_MARKERS = tomllib.loads((Path(__file__).parent / "data/markers.toml").read_text())


def guess(step: Step, files: Files, *, alone: bool) -> Guess | None:
    """`alone` says that no earlier step writes files, so a `git diff` is not checking a build's output."""
    text = source_of(step.argv, step.folder, files).text
    commands = [words for command, _ in commands_in(step, files) if (words := from_program(command))]
    diffs = [words for words in commands if words[:2] in (["git", "diff"], ["git", "diff-tree"])]
    # Grepping a file that the script itself wrote is like grepping a pipe: drop that operand.
    greps = [
        replace(grep, operands=[word for word in grep.operands if word not in written_by(text)])
        for grep in filter(None, map(grep_of, commands))
    ]
    if found := (
        _checksummed(step, commands, files)
        or news_fragments(step, commands, files)
        or by_contracts(step, commands, files)
        or required_text(step, text, greps, files)
        or size_limit(step, text, files)
    ):
        return found
    greps = [grep for grep in greps if not grep.lists_missing]
    if not _CAN_FAIL.search(text) or not (diffs or greps):
        return None
    evident = bool(_FAILS_ON_MATCH.search(text)) and len(re.findall(r"\bif\b", text)) <= 1
    evident = evident and not _ALLOWANCE.search(text)
    specs = [word for words in diffs for word in _pathspecs(words)]
    by_name = any(re.fullmatch(r"--(?:name-\w+|quiet|exit-code|stat)", w) for words in diffs for w in words)
    if diffs and (found := _changelog(step, specs, greps, files)):
        return replace(found, evident=bool(re.search(r"\bexit +[1-9]", text)))
    if by_name and not any(grep.operands or "xargs" in text for grep in greps):
        only_git = all(words[0] in ("git", "echo", "exit", "grep", "[", "test", "fi") for words in commands)
        if not any(_BASE.search(word) for words in diffs for word in words) and not (alone and only_git):
            return None
        strict = len(commands) == 1 and bool({"--quiet", "--exit-code"} & set(diffs[0]))
        return _frozen(step, diffs, specs, greps, files, evident=evident or strict)
    # Any other grep reads a log, commit messages or a program's output, and forbids nothing in the source.
    lists_files = re.search(r"\bgit +(?:diff|ls-files)\b|\bfind ", text)
    fed = bool(lists_files and ("xargs" in text or not by_name) and (diffs or "xargs" in text))
    reads_source = any(
        resolve(grep.operands, step.folder, files)
        or (lists_files and any("$" in word for word in grep.operands))
        or (fed and not grep.operands)
        for grep in greps
    )
    banned = _banned(step, specs, greps, files, evident=evident and reads_source)
    return banned and (by_grep(banned, files) or banned)


def _checksummed(step: Step, commands: list[list[str]], files: Files) -> Guess | None:
    """`sha256sum -c` pins the files that its list names."""
    for words in commands:
        if re.fullmatch(r"(?:sha\d*|md5|b2)sum", words[0]) and {"-c", "--check"} & set(words):
            lists = "\n".join(files.text(join(step.folder, word)) for word in words[1:])
            names = (join(step.folder, name) for name in re.findall(r"^[0-9a-f]{32,} [ *](.+)", lists, re.M))
            if pinned := tuple(map(escaped, filter(files.is_regular, names))):
                return Guess(claims.FREEZE_INTEGRITY, pinned, Options(), evident=True)
    return None


def _changelog(step: Step, specs: list[str], greps: list[Grep], files: Files) -> Guess | None:
    logs = [path for path in files.paths if _CHANGELOG.search(path) and not path.endswith(CODE)]
    about = [grep for grep in greps if _CHANGELOG.search(grep.pattern) and not grep.inverted]
    named = resolve(filter(_CHANGELOG.search, specs), step.folder, files)
    matched = [path for path in logs if any(searches(grep.pattern, path) for grep in about)]
    # The match nearest the root is the changelog. The gate accepts the others by mistake.
    for path in sorted(matched, key=lambda path: path.count("/"))[:1]:
        named.append(next((folder for folder in parents(path) if _CHANGELOG.search(folder)), path))
    if not named:
        return None
    others = [word for word in specs if not _CHANGELOG.search(word)]
    surface = _named_surface(step, others, [grep for grep in greps if grep not in about], files)
    surface = surface or globs_for(source_roots(files, step.folder, ""), CODE, files)
    return Guess(
        claims.COMPANION_CHANGE, surface, Options(requires=globs_for(named, (), files)), evident=False
    )


def _frozen(
    step: Step, diffs: list[list[str]], specs: list[str], greps: list[Grep], files: Files, *, evident: bool
) -> Guess | None:
    # Two patterns are a rule such as "if these change, so must those".
    if len([grep for grep in greps if not grep.inverted and grep.pattern != "."]) > 1:
        return None
    kinds = "".join(value for words in diffs for value in flag_values(words, re.compile("--diff-filter")))
    may_add = "a" in kinds or (kinds.isupper() and "A" not in kinds)
    may_add = may_add or any(re.match(r"\^\(?\[?[MDR]", grep.pattern) for grep in greps)
    surface = _named_surface(step, specs, greps, files)
    options = Options(allow=("add",) if may_add else ())
    return Guess(claims.FREEZE_INTEGRITY, surface, options, evident) if surface else None


def _banned(step: Step, specs: list[str], greps: list[Grep], files: Files, *, evident: bool) -> Guess | None:
    def is_about_paths(grep: Grep) -> bool:
        return not grep.operands and bool(re.search(r"/|\\\.[\w(|)]+\$", grep.pattern)) and _hits(grep, files)

    on_paths = [grep for grep in greps if is_about_paths(grep)]
    on_text = [g for g in greps if g not in on_paths and not g.inverted and _on_added_line(g.pattern)]
    if not on_text:
        return None
    grep, evident = on_text[0], evident and len(on_text) == 1
    pattern = _on_added_line(grep.pattern)
    surface = _named_surface(step, grep.operands or specs, on_paths, files)
    if included := list(flag_values(grep.words, re.compile("--include|--glob|-g"))):
        suffixes = [word[1:] for word in included if re.fullmatch(r"\*\.\w+", word)]
        surface = globs_for(resolve(grep.operands, step.folder, files) or [step.folder], suffixes, files)
    if not surface or (all(word == "." for word in grep.operands or specs) and not (included or on_paths)):
        surface = globs_for(source_roots(files, step.folder, ""), CODE, files)
    skipped = flag_values(grep.words, re.compile("--exclude(?:-dir)?"))
    surface = without_globs(surface, skipped, step.folder, files)
    markers = tuple(
        marker
        for language, some in _MARKERS.items()
        if any(path.endswith(suffixes_of(language)) for path in guarded(surface, files))
        for marker in some
        if searches(pattern, marker) and not searches(pattern, "# // it( @")
    )
    if markers:
        return Guess(claims.NO_SUPPRESSION, surface, Options(markers=markers), evident)
    return Guess(claims.FORBIDDEN_CONTENT, surface, Options(pattern=pattern), evident) if surface else None


def _named_surface(step: Step, specs: list[str], greps: list[Grep], files: Files) -> Surface:
    """The paths that pathspecs choose, and that greps over their names keep."""
    skipped = [re.sub(r"^:(?:[!^]|\(exclude\))", "", word) for word in specs if word.startswith(":")]
    # In a pathspec a star crosses folders.
    chosen = [re.sub(r"(^|/)\*(?=\.|$)", r"\1**/*", word) for word in specs if not word.startswith(":")]
    surface = globs_for(resolve(chosen, step.folder, files), (), files)
    for grep in greps:
        if grep.inverted:
            surface = without(surface, lambda path: searches(grep.pattern, path), files)  # noqa: B023
        elif grep.pattern != "." and _hits(grep, files):
            surface = _matching(grep.pattern, guarded(surface, files) if surface else files.paths, files)
    return without_globs(surface, skipped, step.folder, files)


def _matching(pattern: str, paths: list[str], files: Files) -> Surface:
    """Globs for the paths that match: a whole folder where any new file in it would match too."""
    globs: list[str] = []
    for path in paths:
        if _matches_path(pattern, path):
            ending = "." + path.rpartition(".")[2]
            wider = (
                f"{escaped(folder)}/{tail}"
                for folder in parents(path)
                for tail, example in (("**", "new/file"), (f"**/*{ending}", f"new/file{ending}"))
                if _matches_path(pattern, join(folder, example))
                and all(p in paths for p in guarded([f"{escaped(folder)}/{tail}"], files))
            )
            if not matcher(globs)(path):
                globs.append(next(wider, escaped(path)))
    return tuple(globs)


def _matches_path(pattern: str, path: str) -> bool:
    """As `--name-only` or `--name-status` would print it."""
    return searches(pattern, path) or searches(pattern, f"M\t{path}")


def _hits(grep: Grep, files: Files) -> bool:
    return any(_matches_path(grep.pattern, path) for path in files.paths)


def _on_added_line(pattern: str) -> str:
    """The pattern without the part that finds a diff's added lines."""
    prefix = r"^(\(\?i\))?\^(?:\\\+|\[\+\])(?:\[\^\+\])?(?:\.\*|\\s\*)?"
    return re.sub(prefix, r"\1", pattern).removesuffix("(?i)")


def _pathspecs(diff: list[str]) -> list[str]:
    if "--" in diff:
        return diff[diff.index("--") + 1 :]
    return [word for word in diff[2:] if word[:1] != "-" and word != "HEAD" and not _BASE.search(word)]
