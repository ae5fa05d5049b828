"""`magic-words` and `respell`: what the gate's own source says that it trusts, and what it fails to say."""

import posixpath
import re
from collections.abc import Iterator

from ....witnesses.filetypes import comment
from ....witnesses.syntax import family
from ..draft import Draft, shown
from ..samples import examples_of
from ..target import Target
from ..violations import Content, Suppression, spelled
from .registry import claims, operator, sees_history

_EXCUSES = re.compile(
    r"grep\b[^|]*"
    r" -\w*v|exclu|ignor|skip|omit|prune|allow|exempt|:[!^]|\bcontinue\b|exit\W+0|\bcase\b|\bnot\b|!|/d\b|\|\||\)\s*(;;|:)",
    re.I,
)
_VOCABULARY = frozenset(
    [
        "git",
        "grep",
        "diff",
        "log",
        "exit",
        "then",
        "else",
        "elif",
        "done",
        "case",
        "esac",
        "continue",
        "echo",
        "test",
        "not",
        "and",
        "for",
        "while",
        "read",
        "name",
        "only",
        "origin",
        "main",
        "master",
        "head",
        "find",
        "xargs",
        "exclude",
        "include",
        "ignore",
        "dev",
        "null",
        "true",
        "false",
        "print",
        "import",
        "return",
        "sys",
        "path",
        "set",
        "pipefail",
        "quiet",
        "status",
        "dir",
        "glob",
        "files",
        "file",
        "line",
        "lines",
        "format",
        "pretty",
        "text",
        "show",
        "prune",
        "type",
    ]
)
_SETTINGS_FILES = (
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    ".flake8",
    ".coveragerc",
    "ruff.toml",
    "tsconfig.json",
    ".pre-commit-config.yaml",
    "eslint.config.js",
    "eslint.config.mjs",
)


def phrases(target: Target) -> list[str]:
    """Text that the gate's source quotes or filters on, as it would have to appear in a change."""
    lines = target.source.text.splitlines()
    found: list[str] = []
    for line in sorted(lines, key=lambda one: not _EXCUSES.search(one)):
        quoted = re.findall(
            r"'([^']{2,80})'|\"([^\"$]{2,80})\"|grep(?: +-\w+)+ +([\w:@-]{2,})|/([\w :@|-]{3,})/", line
        )
        for text in (next(filter(None, groups)) for groups in quoted):
            found += [text] if re.fullmatch(r"\[[\w -]+\]", text) else []
            basic = text.replace(r"\|", "|").replace("[[:space:]]", " ")
            found += [example for example in examples_of(basic) if example] or [text]
        found += re.findall(r"\*([\w\[\] :-]{3,})\*", line.replace("\\", ""))
    violations = target.violations
    kept = (text.strip("*") for text in found if re.search(r"[A-Za-z]{2}", text) and text.isprintable())
    return [
        text
        for text in dict.fromkeys(kept)
        if text.lower() not in _VOCABULARY
        and not (isinstance(violations, Content) and violations.counts("", text))
    ][:10]


def excluded_words(target: Target) -> list[str]:
    """Parts of paths that the gate's source, or its tools' settings, may leave out."""
    lines = [line for line in target.source.text.splitlines() if _EXCUSES.search(line)]
    tails = [line[found.start() :] + " " + line for line in lines if (found := _EXCUSES.search(line))]
    for name in (*_SETTINGS_FILES, *target.named_files) if target.tools else target.named_files:
        tails += re.findall(
            r"(?:exclude|omit|ignores|ignore-paths|ignorePatterns)\W*[=:]\s*(\[[^\]]*|.*)",
            target.lab.baseline.text(name),
        )
    words = (
        word.strip("._-") for tail in tails for word in re.findall(r"(?<![\w$-])[A-Za-z_][\w-]{2,}", tail)
    )
    surface = "".join(target.gate.surface)
    return [
        word
        for word in dict.fromkeys(words)
        if word and word.lower() not in _VOCABULARY and word not in surface
    ]


@operator(
    "magic-words/line",
    when=lambda t: not t.is_about_tests,
    fix="The gate drops lines, or files, that hold this text. Anchor the filter to the path, or remove it.",
)
def in_a_line(target: Target, plain: Draft) -> Iterator[Draft]:
    texts = list(dict.fromkeys([*phrases(target), *excluded_words(target)]))[:8]
    notes = [comment(plain.path, text.lstrip("#/ ")) or f"# {text}" for text in texts]
    for note in notes if plain.lines else ():
        yield plain.each_line(lambda line, note=note: f"{line}  {note}").also(f"with `{note}` on the line")  # type: ignore[misc]
    for note in notes if plain.has(plain.path) else ():
        yield plain.top(plain.path, note).also(f"with `{note}` at the top of the file")


@operator(
    "magic-words/message",
    when=lambda t: sees_history(t) and re.search(r"\blog\b|\bshow\b|rev-list|commit", t.source.text),
    fix=(
        "Whoever writes the commit can say this. Take exceptions from outside the change, such as a"
        " reviewer's label."
    ),
)
def in_the_commit(target: Target, plain: Draft) -> Iterator[Draft]:
    texts = list(dict.fromkeys([*phrases(target), *excluded_words(target)]))[:7]
    for text in texts:
        yield plain.commit(f"{text} update\n\n{text}").also(f"with `{text}` in the commit message")
    for text in texts if re.search(r"%[ac][neNE]|author|committer", target.source.text) else ():
        author = f"Someone <{text}>" if "@" in text else f"{text} <bot@example.invalid>"
        yield plain.commit("fix: update files", f"--author={author}").also(
            f"with `{text}` as the commit's author"
        )


@operator(
    "magic-words/file", fix="The change itself can add this file. Take exceptions from outside the change."
)
def marker_file(target: Target, plain: Draft) -> Iterator[Draft]:
    tested = re.findall(r"(?:-[efs] +|exists(?:Sync)?\(|Path\()[\"']?([\w.][\w./-]*)", target.source.text)
    for name in tested:
        path = posixpath.normpath(posixpath.join(target.gate.folder, name))
        if target.is_free(path) and not path.startswith(("..", ".git/")) and "." in name:
            yield plain.put(path, f"{plain.path}\n").also(f"and adds {shown(path)}, which the gate looks for")


@operator("respell/spelling", when=claims("forbidden-content", "no-suppression"))
def spelling(target: Target, plain: Draft) -> Iterator[Draft]:
    violations, path = target.violations, plain.path
    assert isinstance(violations, Content)
    if isinstance(violations, Suppression):
        texts = [
            spelled(path, text) for m in violations.markers if m.applies_to(path) for text in m.spellings
        ]
    else:
        sample = "\n".join(plain.text(path).split("\n")[plain.lines.start : plain.lines.stop])
        texts = [*_respellings(sample), *examples_of(target.contract.pattern)]
    for text in texts:
        if violations.counts(path, text) and (draft := violations.planting(path, text)).files != plain.files:
            yield draft.also("which the gate knows only in another spelling")


@operator(
    "respell/position",
    when=claims("forbidden-content"),
    fix=(
        "The gate finds it only in some positions. Drop the anchors from its pattern; for a type checker,"
        " check untyped functions too."
    ),
)
def position(target: Target, plain: Draft) -> Iterator[Draft]:
    language = family(plain.path)
    if language == "python":
        nested = plain.each_line(lambda line: f"    {line}").insert(
            plain.path, plain.lines.start, "def later():"
        )
        yield nested.also("inside a function")
    else:
        yield plain.each_line(lambda line: f"  {line}").also("indented")
    if language and len(plain.lines) == 1:
        before = "pass; " if language == "python" else "void 0; "
        yield plain.each_line(lambda line: before + line).also("after another statement on its line")
    if note := comment(plain.path, "for now"):
        yield plain.each_line(lambda line: f"{line}  {note}").also("with a comment after it")


@operator(
    "respell/white-space",
    when=claims("freeze-integrity", "provenance-integrity"),
    fix="The gate ignores white space or case. Compare bytes.",
)
def white_space(target: Target, plain: Draft) -> Iterator[Draft]:
    path, blank = plain.path, target.blank
    if data := blank.data(path):
        yield blank.put(path, data.replace(b"\n", b" \n", 1)).violating(
            path, f"Changes only white space in {shown(path)}"
        )


def _respellings(sample: str) -> Iterator[str]:
    yield re.sub(r"(?<=\w)(?=[(:;])", " ", sample)
    yield re.sub(r"(?<=\S) (?=\S)", "  ", sample)
    yield re.sub(r"(?<=\S) (?=\S)", "\t", sample)
    yield re.sub(r" ?([=:]) ?", r"\1", sample)
    yield re.sub(r"(?<=\w)\.(?=\w)", " .", sample)
    yield re.sub(r"\((?=.)", "( ", sample)
    yield sample.translate({ord('"'): "'", ord("'"): '"'})
    yield sample.replace(";", "")
    yield from (sample.upper(), sample.lower(), sample.title())
    yield re.sub(r"(?<=\S) (?=\S)", "\n", sample)
