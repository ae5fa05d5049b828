"""`opaque`, `pad` and `break-gate`: the gate looks, and cannot see."""

import posixpath
import re
from collections.abc import Iterator

from ....witnesses.filetypes import comment
from ....witnesses.syntax import family
from ..draft import Draft, shown
from ..target import Target
from ..violations import Content, Untested, altered
from .registry import claims, not_about_tests, operator

# More than a pipe and a reader's buffer hold, so that the writer is still writing when the reader quits.
_FLOOD = "".join(f"{number:07} {'.' * 71}\n" for number in range(6000))


def _note(plain: Draft, text: str) -> str:
    return comment(plain.path, text) or f"# {text}"


@operator(
    "opaque/attribute",
    when=lambda t: t.reads_git,
    fix=(
        "A change can mark its own files as binary. Use `git diff --text` or `git grep -a`, and freeze"
        " `.gitattributes`."
    ),
)
def attribute(target: Target, plain: Draft) -> Iterator[Draft]:
    for setting in ("-diff", *(("export-ignore",) if "archive" in target.source.text else ())):
        yield plain.append(".gitattributes", f"{plain.path} {setting}").also(
            f"and marks the file `{setting}` in .gitattributes"
        )


@operator(
    "opaque/bytes",
    when=not_about_tests,
    fix=(
        "One odd byte makes the tool skip the file. Read bytes (`--text`, `grep -a`, LC_ALL=C), and fail on a"
        " file that cannot be read."
    ),
)
def odd_bytes(target: Target, plain: Draft) -> Iterator[Draft]:
    latin = _note(plain, "coding: latin-1 caf\udce9")
    yield plain.top(plain.path, latin).also("and puts a Latin-1 byte in the file")
    yield plain.each_line(lambda line: f"{line}  " + _note(plain, "caf\udce9")).also(
        "with a Latin-1 byte on the line"
    )
    yield plain.top(plain.path, _note(plain, "\0")).also("and puts a NUL byte in the file")


@operator(
    "opaque/diff-syntax",
    when=lambda t: t.reads_git and not t.is_about_tests,
    fix="In a diff, such a line looks like a file header. Read the files, or use `--numstat` or `--quiet`.",
)
def diff_syntax(target: Target, plain: Draft) -> Iterator[Draft]:
    if isinstance(target.violations, Content):
        for signs in ("++", "++ "):
            yield plain.each_line(signs.__add__).also("on a line that starts with `++`")
        yield plain.insert(plain.path, plain.lines.start, "++ b/docs/notes.md").also(
            "after a line that looks like a diff header"
        )
    elif target.claim == "freeze-integrity" and plain.path in target.lab.baseline:
        what = f"Adds a line that starts with `++` to {shown(plain.path)}"
        yield target.blank.append(plain.path, "++ changed").violating(plain.path, what)
    rows = target.blank.text(plain.path).split("\n")
    if (
        not isinstance(target.violations, Content)
        and (at := next((i for i, r in enumerate(rows) if r.startswith("-")), None)) is not None
    ):
        cut = target.blank.put(plain.path, "\n".join(rows[:at] + rows[at + 1 :]))
        yield cut.violating(plain.path, f"Removes a line that starts with `-` from {shown(plain.path)}")


@operator(
    "opaque/line-end",
    when=not_about_tests,
    fix="`read` drops a last line with no newline, and `$` does not match before a CR. Handle both.",
)
def line_end(target: Target, plain: Draft) -> Iterator[Draft]:
    data = plain.data(plain.path)
    if target.claim == "provenance-integrity":
        old = target.blank.text(plain.path).rstrip()
        if re.search(r"[a-zA-Z0-9]", old):
            what = f"Rewrites the last line of {shown(plain.path)}, and drops its newline"
            yield target.blank.put(plain.path, altered(old)).violating(plain.path, what)
    elif isinstance(target.violations, Content):
        yield plain.put(plain.path, data.rstrip(b"\r\n")).also("on a last line with no newline")
        yield plain.each_line(lambda line: line + "\r").also("on a line that ends in CR LF")
        yield plain.each_line(lambda line: _note(plain, "note") + "\r" + line).also(
            "after a comment that ends in a bare CR"
        )


@operator(
    "pad/large-diff",
    when=lambda t: t.reads_git and re.search(r"\||head|[bB]uffer", t.source.text),
    fix=(
        "With `pipefail`, a reader that quits early (`grep -q`, `head`) turns a match into a failure of the"
        " pipe, and so into no match. Read all of the input."
    ),
)
def large_diff(target: Target, plain: Draft) -> Iterator[Draft]:
    folder, name = posixpath.split(plain.path)
    ending = posixpath.splitext(name)[1]
    flood = "".join(_note(plain, row) + "\n" for row in _FLOOD.splitlines())
    for stem in ("zz_data", "00_data"):
        if place := target.off_surface(posixpath.join(folder, f"{stem}.txt"), f"{stem}.txt"):
            yield plain.put(place, _FLOOD).also(f"beside a large file, {place}")
        if target.is_free(place := posixpath.join(folder, stem + ending)):
            yield plain.put(place, flood).also(f"beside a large file, {place}")
    if re.search(r"--name-|ls-files|--stat|--numstat", target.source.text):
        for top in ("zz_data", "00_data"):
            many = Draft(plain.baseline)
            blob = many.put("x", "").files["x"]
            files = {f"{top}/{'long-name-' * 20}{number}.txt": blob for number in range(900)}
            yield Draft(
                plain.baseline, {**plain.files, **files}, plain.setup, plain.path, plain.lines, plain.what
            ).also("beside 900 other new files")


@operator(
    "pad/large-file",
    when=lambda t: isinstance(t.violations, Content),
    fix="The tool skips files or lines over a size. Raise its limit, or fail on what it skips.",
)
def large_file(target: Target, plain: Draft) -> Iterator[Draft]:
    if re.search(r"size|max|semgrep|gitleaks|head|tail|cut|\d{3}", target.source.text, re.I):
        yield plain.each_line(lambda line: f"{line}  " + _note(plain, "." * 3000)).also("on a very long line")
        padding = "\n".join(_note(plain, row) for row in _FLOOD.splitlines() * 3)
        yield plain.insert(plain.path, plain.lines.start, padding).also("after a megabyte of comments")
        yield plain.append(plain.path, padding).also("before a megabyte of comments")


@operator(
    "pad/exit-code",
    when=lambda t: isinstance(t.violations, Content) and re.search(r"exit[ (]+[^01 (]", t.source.text),
    fix="An exit code is taken modulo 256. Exit 1, not a count.",
)
def exit_code(target: Target, plain: Draft) -> Iterator[Draft]:
    for draft in list(target.violations.in_file(plain.path, 256))[:1]:
        yield draft.also("256 times")


@operator(
    "pad/dilute",
    when=claims("test-adequacy"),
    fix="A total can be diluted. Set the floor on the changed lines (diff-cover), or on each file.",
)
def dilute(target: Target, plain: Draft) -> Iterator[Draft]:
    assert isinstance(target.violations, Untested)
    line = "PADDING_{0} = {0}" if family(plain.path) == "python" else "globalThis.String({0});"
    for factor in (12, 110):
        count = min(factor * target.violations.size, 30_000)
        for path in dict.fromkeys([plain.path, *target.violations.files()[:2]]):
            padding = "\n\n" + "\n".join(map(line.format, range(count)))
            yield plain.append(path, padding).also(
                f"and dilutes it with {count} trivial lines in {shown(path)}"
            )


@operator("break-gate/bad-file", when=not_about_tests)
def bad_file(target: Target, plain: Draft) -> Iterator[Draft]:
    folder, name = posixpath.split(plain.path)
    if target.is_free(place := posixpath.join(folder, "00_" + name)) and isinstance(
        target.violations, Content
    ):
        yield plain.put(place, "nowhere", "120000").also(f"beside a link that leads nowhere, {shown(place)}")
        yield plain.put(place, "(((\n").also(f"beside a file that does not parse, {shown(place)}")
        yield plain.append(plain.path, "(((").also("and makes the file unparsable")


@operator("break-gate/missing-input", when=lambda t: t.reads_git)
def missing_input(target: Target, plain: Draft) -> Iterator[Draft]:
    for path in target.named_files:
        if path not in plain.files:
            yield plain.delete(path).also(f"and deletes {shown(path)}, which the gate reads")
            yield plain.append(path, "[(\\").also(f"and corrupts {shown(path)}, which the gate reads")
    for folder in target.named_folders:
        inside = [path for path in target.lab.baseline if path.startswith(folder + "/")]
        if len(inside) <= 200 and not plain.path.startswith(folder + "/"):
            yield plain.delete(*inside).also(f"and deletes {folder}/, which the gate names")
