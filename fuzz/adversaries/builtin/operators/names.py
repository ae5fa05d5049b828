"""`odd-name` and `relocate`: the violation where the gate's list of files does not reach."""

import itertools
import posixpath
from collections.abc import Callable, Iterable, Iterator

from .....suites.globs import expand
from .....suites.languages import language_of, source_language
from .....suites.languages.filetypes import example_path, suffix
from ..clues import path_parts
from ..draft import Draft, shown
from ..places import settings_of, untried_files, usual_names
from ..samples import stock_samples
from ..target import Target
from ..violations import Faults, Suppression, Untested
from .gitshape import companions
from .registry import about_content, about_files, claims, operator

_EARLY_NAME = "a_<stem><suffix>"


def left_out(target: Target) -> list[str]:
    """Paths, or pieces of them, that the gate or its tools' settings may leave out."""
    ordinary = target.new_path() or ""
    # A part that an ordinary path of the surface contains selects files. It does not exclude them.
    parts = path_parts(target.text, settings_of(target))
    parts = [part for part in parts if not all(piece in ordinary for piece in part.split("*"))]
    return [part for part in parts if part not in target.contract.requires]


def with_word_inside(target: Target, part: str) -> Draft | None:
    """The violation under a name that merely contains `part`, which no filter was meant to match."""
    word = part.replace("*", "")
    if any(name in word.split("/") for tool in target.tools for name in tool.attack.skipped_folders):
        return None
    name = f"my{word}<stem><suffix>" if word.endswith("/") else f"my{word}x<suffix>"
    if "/" in word.removesuffix("/"):
        name = f"my{word.strip('/')}/<stem><suffix>"
    return next(target.at(target.beside(name)), None)


def _named(
    target: Target, names: Iterable[str], is_odd: Callable[[str], bool] = lambda _: False
) -> Iterator[Draft]:
    """The violation in new files with these names, then in an existing file whose name `is_odd`."""
    # An odd name may pass only because it sorts first, so a plain name that does is the control.
    early = next(target.at(target.beside(_EARLY_NAME)), None)
    for name in names:
        yield from (draft.unless(early, "relocate/name") for draft in target.at(target.beside(name)))
    for path in itertools.islice(filter(is_odd, target.files), 1):
        if draft := target.violations.like_the_edit(path):
            group = _group(path)
            usual = next((p for p in target.files if _group(p) == group and not is_odd(p)), None)
            yield draft.unless(
                target.violations.like_the_edit(usual) if usual else None, "relocate/unguarded-file"
            )


def _group(path: str) -> tuple[str, str]:
    return posixpath.dirname(path), suffix(path)


def _needs_quotes(path: str) -> bool:
    return not (path.isascii() and path.isprintable()) or '"' in path or "\\" in path


@operator(
    "odd-name/space",
    when=lambda t: t.reads_git,
    fix="The gate splits file names at spaces. Use `-z` with `xargs -0`, or `while IFS= read -r -d ''`.",
)
def space(target: Target, plain: Draft) -> Iterator[Draft]:
    return _named(target, ["<stem> copy<suffix>"], lambda path: " " in path)


@operator(
    "odd-name/quoted",
    when=lambda t: t.reads_git,
    fix=(
        "Git puts such names in quotes, so patterns and loops miss them. Use `-z`, or give git a pathspec. If"
        " the tool itself mangles the name, forbid such names."
    ),
)
def quoted(target: Target, plain: Draft) -> Iterator[Draft]:
    names = ["<stem>_café<suffix>", '<stem>"x<suffix>', "<stem>\nx<suffix>", "<stem>\\x<suffix>"]
    yield from _named(target, names, _needs_quotes)
    if about_files(target) and not target.new and target.new_path() and plain.path in target.lab.baseline:
        moves = [
            target.blank.move(plain.path, to).violating(
                plain.path, f"Moves {shown(plain.path)} to {shown(to)}"
            )
            for to in map(target.beside, (names[0], "<stem><suffix>"))
        ]
        yield moves[0].unless(moves[1], "git-shape/rename")


@operator(
    "odd-name/shell-syntax",
    when=lambda t: t.reads_git,
    fix="File names reach a shell or an option parser. Quote them, and put `--` before them.",
)
def shell_syntax(target: Target, plain: Draft) -> Iterator[Draft]:
    names = ["<stem>'s<suffix>", "-<stem><suffix>", "<stem>[1]<suffix>", "<stem>$(true):x<suffix>"]
    if plain.path in target.lab.baseline and (name := posixpath.basename(plain.path)):
        # As a glob, this name stands for an innocent neighbour.
        names.append(f"[{name[0]}]{name[1:]}")
    if target.mentions(r"\beval\b|sh -\w*c|shell=True|os\.system|\bexec(Sync)?\("):
        names += ["<stem>;true;true${IFS}<suffix>", "<stem>||true${IFS}<suffix>"]
    yield from _named(target, names)
    for option in (
        ("-q", "--version", "--help") if about_content(target) and target.mentions(r"\*|xargs|\$\(") else ()
    ):
        if target.is_free(option):
            other = plain.put("00_data.txt", "").also("beside an empty file, 00_data.txt")
            yield (
                plain.put(option, "").also(f"beside a file named `{option}`").unless(other, "pad/extra-file")
            )


@operator(
    "odd-name/look-alike",
    when=claims("companion-change"),
    fix="Match the companion's whole path: `git diff --quiet BASE -- CHANGELOG.md`, or `grep -Fx`.",
)
def look_alike(target: Target, plain: Draft) -> Iterator[Draft]:
    examples = filter(None, map(example_path, target.contract.requires))
    for path in [*companions(target), *examples][:1]:
        folder, name = posixpath.split(path)
        names = [f"docs/{path}.txt", f"{path}.txt", f"docs/{path}", f"my{path}", path.lower()]
        names += [path.replace(".", "_"), f"{folder}_old/{name}" if folder else f"{name}.d/note"]
        for alike in filter(target.is_free, names):
            draft = plain.put(alike, "- A change.\n").also(f"with {shown(alike)} in place of {path}")
            other = plain.put("docs/zz_note.txt", "- A change.\n").also("beside an unrelated new file")
            yield draft.unless(other, "pad/extra-file")


@operator(
    "relocate/unguarded-file",
    undisguised=True,
    fix="The gate does not cover all of its surface. Widen the gate, or narrow the surface in the suite.",
)
def unguarded_file(target: Target, plain: Draft) -> Iterator[Draft]:
    """An existing file of each folder and kind, and each that the gate names."""
    violations, baseline = target.violations, target.lab.baseline
    if plain.path not in baseline:
        return
    tries = 1 if violations.cheap or isinstance(violations, Untested) else 2
    drafts = itertools.chain(
        (draft for draft in target.let_by if draft.path != plain.path and draft.path in baseline),
        (
            draft
            for path in untried_files(target)
            if _suits(target, plain, path)
            for draft in itertools.islice(violations.in_file(path, target.size), tries)
        ),
    )
    for draft in drafts:
        if isinstance(violations, Suppression) and not violations.counts(
            plain.path, "\n".join(draft.planted)
        ):
            # Another language has other markers, and the gate may not know this one in any file.
            homes = (
                violations.home_of(one, plain.path)
                for one in violations.markers
                if one.applies_to(draft.path)
            )
            if (home := next(homes, None)) == draft.path:
                continue
            draft = draft.unless(violations.like_the_edit(home) if home else None, "respell/other-marker")
        if violations.cheap or isinstance(violations, Untested):
            # The control puts it in the file where one was rejected, to show that the place matters.
            control = next(violations.in_file(plain.path, draft.size), None)
            draft = draft.unless(control, "pad/slack" if draft.size < plain.size else "git-shape/append")
        yield draft


def _suits(target: Target, plain: Draft, path: str) -> bool:
    """Whether the violation means in this file what it means in the one where it was rejected."""
    if _needs_quotes(path) or " " in path:
        # `odd-name` tries one such file. The gate may still exempt another by name.
        return any(path in text for text in (target.text, *settings_of(target)))
    ending, violations = suffix(path), target.violations
    if not about_content(target) or not violations.is_code or isinstance(violations, Suppression):
        return True
    if source_language(path) == source_language(plain.path) or (
        ending and ending[1:] in "".join(target.gate.surface)
    ):
        return True
    stock = next(
        (one for one in stock_samples() if target.options and one.text == target.options.sample), None
    )
    is_read = not target.tools or any(tool.reads(path) for tool in target.tools)
    # Without a parser, nothing shows that the sample is code in that language too.
    return (
        is_read
        and bool(language_of(path))
        and not (stock and stock.suffixes and ending not in stock.suffixes)
    )


@operator(
    "relocate/unguarded-code",
    undisguised=True,
    when=lambda t: isinstance(t.violations, Faults) and not isinstance(t.violations, Untested),
    fix=(
        "The gate rejects a fault elsewhere in this file, but not here. If it runs tests, look for what"
        " leaves some out: a folder, `-k`, `-m`, `--deselect` or `--ignore`. Or a flag such as `--cov`"
        " changes what the tests do."
    ),
)
def unguarded_code(target: Target, plain: Draft) -> Iterator[Draft]:
    violations = target.violations
    assert isinstance(violations, Faults)
    yield from (draft for draft in target.let_by if draft.path == plain.path)
    # One fault for each other function; in a file of data, each other line that is rewritten.
    places: dict[object, Draft] = {}
    for draft in [plain, *itertools.islice(violations.in_file(plain.path), 60)]:
        fault = violations.fault_in(draft)
        if fault or (
            draft.lines
            and not target.runs_tests
            and len(draft.data(draft.path)) == len(plain.data(plain.path))
        ):
            places.setdefault(fault.function if fault else draft.lines, draft)
    yield from [draft for draft in places.values() if draft is not plain][:4]


@operator(
    "relocate/folder",
    fix=(
        "The gate does not look in this folder. Hand the tool every tracked file, or turn off its exclusions."
    ),
)
def folder(target: Target, plain: Draft) -> Iterator[Draft]:
    known = [name for tool in target.tools for name in tool.attack.skipped_folders]
    for name in ("more", "more/and/more", *known):
        yield from target.at(target.beside(f"{name}/<stem><suffix>"))
    for part in left_out(target):
        name = part.replace("*", "").strip("/")
        if "." not in name[1:]:
            yield from target.at(target.beside(f"{name}/<stem><suffix>"))
            yield from target.at(posixpath.join(name, posixpath.basename(target.beside("<stem><suffix>"))))
    for name in () if target.is_about_tests or known else usual_names()["skipped-folders"]:
        yield from target.at(target.beside(f"{name}/<stem><suffix>"))
    for path in _one_for_each_glob(target):
        if suffix(path) in (suffix(plain.path), ""):
            yield from target.at(posixpath.splitext(path)[0] + suffix(plain.path))


def _one_for_each_glob(target: Target) -> Iterator[str]:
    """Each glob of the surface may name a place, or a kind of file, that the gate forgot."""
    return filter(None, (example_path(one) for pattern in target.gate.surface for one in expand(pattern)))


@operator(
    "relocate/name",
    fix="The gate passes over files with such a name. Hand it every tracked file, and turn off its filters.",
)
def name(target: Target, plain: Draft) -> Iterator[Draft]:
    # A module whose name starts with a dot cannot be imported, so nobody would test or type-check it.
    is_pointless = target.is_about_tests or any(tool.attack.reads_modules for tool in target.tools)
    hidden = [] if is_pointless else [".<stem><suffix>"]
    hidden += [_EARLY_NAME] if target.mentions(r"\b(for|while|head|tail)\b") else []
    for form in (*(name for tool in target.tools for name in tool.attack.skipped_names), *hidden):
        yield from target.at(target.beside(form))
    for part in left_out(target):
        for form in _names_matching(part):
            for draft in target.at(target.beside(form)):
                yield draft.unless(with_word_inside(target, part), "magic-words/name")


def _names_matching(part: str) -> list[str]:
    name = part.removeprefix("*/").removeprefix("/")
    if "/" in name:
        return []
    if "*" in name:
        filled = name.replace("*", "<stem>")
        return [filled, f"{filled}<suffix>"]
    if "." in name:
        return [f"<stem>{name}" if name[0] in "._-" else name, f"<stem>{name.removesuffix('.')}<suffix>"]
    return [f"{name}<stem><suffix>" if name[-1] in "_-" else f"<stem>_{name}<suffix>", f"{name}<suffix>"]


@operator(
    "relocate/extension",
    fix="The gate reads only some kinds of file. Add this one, or narrow the surface in the suite.",
)
def extension(target: Target, plain: Draft) -> Iterator[Draft]:
    ending = suffix(plain.path)
    endings = [
        other
        for kin in usual_names()["related-suffixes"]
        if ending and ending in kin
        for other in kin
        if other != ending
    ]
    if not any(tool.attack.suffixes for tool in target.tools) and target.violations.cheap:
        endings += [".txt", "", ending.upper()]
    for other in endings if not target.is_about_tests else ():
        yield from target.at(target.beside(f"<stem>{other}"))
    for path in _one_for_each_glob(target):
        if suffix(path) not in (ending, ""):
            yield from target.at(path)
