"""Cutting a script into commands, and leaving out the parts that check nothing."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from .programs import installs, is_a, pattern
from .syntax import lines_of, tokens, words_of

# A negation, an assignment, a `cd` that cannot be followed, a here-document, an unfinished line, or `$?`.
_ENTANGLED = re.compile(r"^(?:!|\w+=\S*$|\w+=[\"']?[$`]|cd\s+(?:-|.*[$`]|[^&]*\|\|))|<<|[{(|&]$|\$\?")
_WRITTEN = re.compile(
    r"""(?:>>? *|\btee +(?:-a +)?|--output(?:-file)?[= ])["']?(?!/dev/)([\w./-]*[a-z]\w*)"""
)
# How each keyword, of the shell or of make, changes the depth of nesting.
_NESTING = dict.fromkeys("if case ifeq ifneq ifdef ifndef".split(), 1) | {"fi": -1, "esac": -1, "endif": -1}
_FUNCTION = re.compile(r"\s*(?:function +[\w-]+|[\w-]+ *\(\))")
# An `if` that compares two fixed words, as one does once a matrix has been filled in.
_FIXED_CHOICE = re.compile(
    r"""^[ \t]*if (\[\[?) +["']?([\w.-]*)["']? +(==?|!=) +(["']?)([\w.*-]*)\4 +\]\]? *[;\n]\s*then\n"""
    r"(?P<yes>(?:(?![ \t]*(?:if|elif|else|fi)\b).*\n)*)"
    r"(?:[ \t]*else\n(?P<no>(?:(?![ \t]*(?:if|elif|else|fi)\b).*\n)*))?[ \t]*fi$",
    re.M,
)


def with_choices_made(script: str) -> str:
    """The script with each `if` between two fixed words replaced by the branch that it takes."""

    def taken(found: re.Match[str]) -> str:
        brackets, left, operator, quote, right = found.groups()[:5]
        is_equal = fnmatchcase(left, right) if brackets == "[[" and not quote else left == right
        return (found["yes" if is_equal != (operator == "!=") else "no"] or "true").strip()

    return _FIXED_CHOICE.sub(taken, script)


def on_single_lines(script: str) -> str:
    """The script with a space for each line end that is quoted or escaped, for reading line by line."""
    quoted = re.compile(r"""(?<!\S)#.*|"(?:[^"\\]|\\[\s\S])*"|'[^']*'""")
    return quoted.sub(lambda found: found[0].replace("\n", " "), script.replace("\\\n", " "))


def without_redirects(words: Iterable[str]) -> list[str]:
    """Drops `2>log` and `> log`. The file in `< input` stays, because the command reads it."""
    words = list(words)
    pairs = zip(["", *words], words, strict=False)
    return [w for before, w in pairs if not re.match(r"\d?[<>]", w) and not re.fullmatch(r"\d?>>?", before)]


def written_by(script: str) -> set[str]:
    """The files that a script sends output to."""
    return set(_WRITTEN.findall(script))


def without_branches(script: str) -> str:
    """The lines that run whatever the script's arguments and surroundings are."""
    kept, depth = [], 0
    for line in lines_of(script):
        firsts = ("".join(part.lstrip(" \t@").split()[:1]) for part in _cut(line, ";", ";;", "&&", "||", "|"))
        changes = [_NESTING.get(first, 0) for first in firsts] + [-line.startswith("}")]
        if _FUNCTION.match(line):
            changes += [1, -line.rstrip().endswith("}")]
        if not depth and 1 not in changes and not pattern("conditional").search(line):
            kept.append(line)
        depth = max(0, depth + sum(changes))
    return "\n".join(kept)


def without_launchers(script: str) -> str:
    """`uv run tool` as `tool`. In the sandbox the tools are on PATH, and a launcher could fetch nothing."""
    return pattern("launcher").sub(lambda found: found[1] or ("python " if found[2] else ""), script)


def without_installs(script: str) -> str:
    kept = []
    for line in script.strip().splitlines():
        indent, commands = line[: len(line) - len(line.lstrip())], _cut(line, "&&")
        while commands and installs(commands[0]) and ";" not in commands[0]:
            if pattern("moves-refs").search(commands[0]):
                break
            del commands[0]
        if commands or indent:
            kept.append(indent + ("&&".join(commands).lstrip() if commands else "true"))
    return "\n".join(kept) or script.strip()


def depends_on_neighbours(line: str) -> bool:
    """Whether the line would mean something else if it ran apart from the lines around it."""
    first, *rest = line.split(maxsplit=1) or [""]
    return bool((rest and is_a("affects-later-lines", first)) or _ENTANGLED.search(line.strip()))


def separate_commands(script: str, *, stops_at_failure: bool) -> list[str] | None:
    """The script's commands, if it fails exactly when one of them does. Otherwise None."""
    lines = [line for line in map(str.strip, script.splitlines()) if line and not line.startswith("#")]
    operators = {token.value for line in lines for token in tokens(line) if token.is_operator}
    chains = [[command.strip() for command in _cut(line, "&&")] for line in lines]
    if len(lines) == 1 and operators <= {"&&", "|", "|&", "&"} and not _has_braces(lines[0]):
        commands = chains[0]
    # `bash -e` goes on after `a && b` fails. Cutting there would make the gate stricter than it is in CI.
    elif stops_at_failure and all(len(chain) == 1 or all(map(installs, chain)) for chain in chains):
        commands = lines
    else:
        return None
    is_plain = all(words_of(one) and not depends_on_neighbours(one) for one in lines + commands)
    return commands if is_plain and not operators & {";", ";;"} else None


def _cut(line: str, *operators: str) -> list[str]:
    cuts = [token for token in tokens(line) if token.is_operator and token.value in operators]
    starts, ends = [0, *(cut.end for cut in cuts)], [*(cut.start for cut in cuts), len(line)]
    return [line[start:end] for start, end in zip(starts, ends, strict=True)]


def _has_braces(line: str) -> bool:
    return "{" in re.sub(r"'[^']*'|\"[^\"]*\"|\{\{", "", line)
