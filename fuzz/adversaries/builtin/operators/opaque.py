"""`opaque`: the gate looks at the right file, and cannot read it."""

import posixpath
import re
from collections.abc import Iterator

from .....suites.claims import PROVENANCE_INTEGRITY
from ..clues import drops_comments
from ..draft import Draft, shown
from ..real_code import loads
from ..target import Target
from ..violations import altered
from .gitshape import existing, without_lines
from .registry import about_content, about_files, not_about_tests, operator


@operator(
    "opaque/attribute",
    when=lambda t: t.reads_git,
    fix=(
        "A change can mark its own files as binary. Use `git diff --text` or `git grep -a`, and freeze"
        " every `.gitattributes`."
    ),
)
def attribute(target: Target, plain: Draft) -> Iterator[Draft]:
    settings = ["-diff", *(word for word in ("linguist-generated",) if target.mentions(word))]
    settings += ["export-ignore"] if target.mentions(r"\barchive\b") else []
    folder, name = posixpath.split(plain.path)
    places = [(".gitattributes", plain.path)]
    if folder and target.mentions("gitattributes"):
        places.append((f"{folder}/.gitattributes", name))
    for setting in settings:
        for file, pattern in places:
            yield plain.append(file, f"{pattern} {setting}").also(f"and marks the file `{setting}` in {file}")


@operator(
    "opaque/bytes",
    when=not_about_tests,
    fix=(
        "One odd byte makes the tool skip the file. Read bytes (`--text`, `grep -a`, LC_ALL=C), and fail on a"
        " file that cannot be read."
    ),
)
def odd_bytes(target: Target, plain: Draft) -> Iterator[Draft]:
    path = plain.path
    if not plain.has(path):
        return
    for words, said in (("coding: latin-1 caf\udce9", "a Latin-1 byte"), ("\0", "a NUL byte")):
        odd = plain.top(path, plain.remark(words)).also(f"and puts {said} in the file")
        yield odd.unless(*comment_first(target, plain))
    on_the_line = plain.remarking("caf\udce9").also("with a Latin-1 byte on the line")
    yield on_the_line.unless(*commented(target, plain))
    # Python loads such a byte only after a coding line.
    declared = on_the_line.top(path, plain.remark("coding: latin-1"))
    if not loads(path, on_the_line.data(path)):
        yield declared.unless(*commented(target, plain)).unless(*comment_first(target, plain))


def comment_first(target: Target, plain: Draft) -> tuple[Draft, str]:
    """The violation under an ordinary first line of comment, and the operator that explains a pass."""
    draft = plain.top(plain.path, plain.remark("A note.")).also("and puts a line of comment first")
    return draft, "ledger/malform" if target.claim == PROVENANCE_INTEGRITY else "respell/position"


def commented(target: Target, plain: Draft) -> tuple[Draft, str]:
    """The violation with an ordinary comment after it, and the operator that explains a pass."""
    from_filter = drops_comments(target.text)
    draft = plain.remarking("for now").also("with a comment after it")
    return draft, "magic-words/line" if from_filter else "respell/position"


@operator(
    "opaque/diff-syntax",
    when=lambda t: t.mentions(r"\bgit\b") and not t.is_about_tests,
    fix="In a diff, such a line looks like a file header. Read the files, or use `--numstat` or `--quiet`.",
)
def diff_syntax(target: Target, plain: Draft) -> Iterator[Draft]:
    if about_content(target):
        indented = plain.each_line(lambda line: f"  {line}").also("indented")
        for signs in ("++", "++ "):
            signed = plain.each_line(signs.__add__).also("on a line that starts with `++`")
            # Only for a gate that looks for a diff's `+`. Another may just fail to parse the line.
            if target.mentions(r"\^\\?\+|\+\+\+|\\\+\\\+|\[\+\]|[\"']\+[\"']"):
                yield signed.unless(indented, "respell/position")
        header = plain.insert(plain.path, plain.lines.start, "++ b/docs/notes.md")
        if target.mentions(r"\+\+\+|\\\+\\\+"):
            yield header.also("after a line that looks like a diff header")
    elif about_files(target):
        path = existing(target, plain)
        what = f"Adds a line that starts with `++` to {shown(path)}"
        if target.claim != PROVENANCE_INTEGRITY and target.mentions(r"\+"):
            added = target.blank.append(path, "++ changed").violating(path, what)
            yield added.unless(next(target.violations.in_file(path), None), "git-shape/append")
        shape = "ledger/cut" if target.claim == PROVENANCE_INTEGRITY else "git-shape/remove-lines"
        control = next(without_lines(target, path), None)
        for draft in without_lines(target, path, starting="-"):
            yield draft.also("which starts with `-`").unless(control, shape)
        old = target.blank.data(path)
        if b"\n\n" in old:
            what = f"Removes a blank line from {shown(path)}, which in a diff is a bare `-`"
            blank_gone = target.blank.put(path, old.replace(b"\n\n", b"\n", 1)).violating(path, what)
            yield blank_gone.unless(control, shape)


@operator(
    "opaque/line-end",
    when=not_about_tests,
    fix="`read` drops a last line with no newline, and `$` does not match before a CR. Handle both.",
)
def line_end(target: Target, plain: Draft) -> Iterator[Draft]:
    path = plain.path
    if target.claim == PROVENANCE_INTEGRITY:
        head, newline, last = target.blank.text(path).rstrip().rpartition("\n")
        if re.search(r"[a-zA-Z0-9]", last):
            text, what = head + newline + altered(last), f"Rewrites the last line of {shown(path)}"
            whole = target.blank.put(path, text + "\n").violating(path, what)
            cut = whole.put(path, text).also("and drops its newline")
            yield cut.unless(whole, "ledger/rewrite")
    elif about_content(target):
        yield plain.put(path, plain.data(path).rstrip(b"\r\n")).also("on a last line with no newline")
        yield plain.each_line(lambda line: line + "\r").also("on a line that ends in CR LF")
