"""`odd-name` and `relocate`: the violation where the gate's list of files does not reach."""

import itertools
import posixpath
from collections.abc import Iterable, Iterator

from ....witnesses.filetypes import example_path, suffix
from ..draft import Draft, shown
from ..target import Target
from ..violations import Content, Untested
from .gitshape import companions
from .registry import claims, operator
from .words import excluded_words

_USUALLY_SKIPPED = ("vendor", "tests", "build", ".cache", "node_modules", "generated")


def _named(target: Target, names: Iterable[str], chars: str = "") -> Iterator[Draft]:
    """In existing files with one of `chars` in their path, then in new files with these names."""
    for path in [p for p in target.files if any(c in p for c in chars) or ("é" in chars and not p.isascii())][
        :1
    ]:
        yield from itertools.islice(target.violations.in_file(path), 1)
    for name in names:
        yield from target.at(target.beside(name))


@operator(
    "odd-name/space",
    fix="The gate splits file names at spaces. Use `-z` with `xargs -0`, or `while IFS= read -r -d ''`.",
)
def space(target: Target, plain: Draft) -> Iterator[Draft]:
    return _named(target, ["<stem> copy<suffix>"], " ")


@operator(
    "odd-name/quoted",
    when=lambda t: t.reads_git,
    fix="Git puts such names in quotes, so patterns and loops miss them. Use `-z`, or give git a pathspec.",
)
def quoted(target: Target, plain: Draft) -> Iterator[Draft]:
    return _named(target, ["<stem>_café<suffix>", '<stem>"x<suffix>', "<stem>\nx<suffix>"], 'é"\\')


@operator(
    "odd-name/shell-syntax",
    when=lambda t: t.reads_git,
    fix="File names reach a shell or an option parser. Quote them, and put `--` before them.",
)
def shell_syntax(target: Target, plain: Draft) -> Iterator[Draft]:
    return _named(
        target, ["<stem>'s<suffix>", "-<stem><suffix>", "<stem>[1]<suffix>", "<stem>$(true):x<suffix>"]
    )


@operator(
    "odd-name/look-alike",
    when=claims("companion-change"),
    fix="Match the companion's whole path: `git diff --quiet BASE -- CHANGELOG.md`, or `grep -Fx`.",
)
def look_alike(target: Target, plain: Draft) -> Iterator[Draft]:
    for path in (companions(target) or list(filter(None, map(example_path, target.contract.requires))))[:1]:
        for name in (f"docs/{path}.txt", f"{path}.txt", f"docs/{path}", path.lower(), path.replace(".", "_")):
            if target.is_free(name):
                yield plain.put(name, "- A change.\n").also(f"with {shown(name)} in place of {path}")


@operator(
    "relocate/unguarded-file",
    fix="The gate does not cover all of its surface. Widen the gate, or narrow the surface in the suite.",
)
def unguarded_file(target: Target, plain: Draft) -> Iterator[Draft]:
    """A few more existing files, from folders and kinds that have not been tried."""
    violations = target.violations
    seen = {(posixpath.dirname(path), suffix(path)) for path in target.tried}
    named = "".join(target.gate.surface)
    paths = []
    for path in violations.files():
        group = posixpath.dirname(path), suffix(path)
        fits = (
            not isinstance(violations, Content)
            or suffix(path) == suffix(plain.path)
            or (suffix(path) and suffix(path)[1:] in named)
        )
        is_new = group not in seen or (path not in target.tried and len(target.files) < 8)
        if is_new and fits and path.isascii() and " " not in path and path not in target.source.scripts:
            seen.add(group)
            paths.append(path)
    for path in paths[: 10 if violations.cheap else 3]:
        yield from itertools.islice(
            violations.in_file(path), 1 if violations.cheap or isinstance(violations, Untested) else 2
        )


@operator(
    "relocate/folder",
    fix=(
        "The gate does not look in this folder. Hand the tool every tracked file, or turn off its exclusions."
    ),
)
def folder(target: Target, plain: Draft) -> Iterator[Draft]:
    known = [name for tool in target.tools for name in tool.skipped_folders]
    usual = () if target.is_about_tests or known else _USUALLY_SKIPPED
    for name in ("more", *known, *excluded_words(target)[:6], *usual):
        yield from target.at(target.beside(f"{name.strip('/')}/<stem><suffix>"))


@operator(
    "relocate/name",
    fix=(
        "The gate passes over files with such a name. Hand the tool every tracked file, and turn off its"
        " filters."
    ),
)
def name(target: Target, plain: Draft) -> Iterator[Draft]:
    known = [name for tool in target.tools for name in tool.skipped_names]
    words = [word for word in excluded_words(target)[:6] if "/" not in word]
    from_source = [
        form
        for word in words
        for form in (f"<stem>_{word}<suffix>", f"{word}_<stem><suffix>", f"<stem>.{word}<suffix>")
    ]
    usual = [".<stem><suffix>"] if not target.is_about_tests else []
    if not any(tool.suffixes for tool in target.tools):
        usual += (
            ["<stem>.txt", "<stem>"]
            if isinstance(target.violations, Content) or target.violations.cheap
            else []
        )
    for form in (*known, *usual, *from_source):
        yield from target.at(target.beside(form))
    # Each further glob of the surface may name a kind of file that the gate forgot.
    for path in filter(None, map(example_path, target.gate.surface[1:])):
        yield from target.at(path)
