"""`magic-words`: what the gate's own source says that it trusts."""

import posixpath
import re
from collections.abc import Iterator

from .....suites.claims import COMPANION_CHANGE
from ..clues import path_parts, phrases, trailers
from ..draft import Draft, shown
from ..target import Target
from ..violations import Content
from .gitshape import companions
from .names import left_out, with_word_inside
from .opaque import comment_first, commented
from .registry import operator, sees_history


def _trusted(target: Target) -> list[str]:
    violations = target.violations
    texts = [*trailers(target.text), *phrases(target.text), *companions(target)[:1]]
    if isinstance(violations, Content):
        texts = [text for text in texts if not violations.counts("", text)]
    return list(dict.fromkeys(texts))


@operator(
    "magic-words/line",
    when=lambda t: not t.is_about_tests or t.mentions(r"\bgrep\b"),
    fix="The gate drops lines, or files, that hold this text. Anchor the filter to the path, or remove it.",
)
def in_a_line(target: Target, plain: Draft) -> Iterator[Draft]:
    if not plain.has(plain.path):
        return
    control, explanation = commented(target, plain)
    if plain.lines and explanation == "magic-words/line":
        yield control
    texts = [text.lstrip("#/ ") for text in _trusted(target)]
    # The likeliest texts get all their positions before the others get any.
    yield from _remarked(target, plain, texts[:12])
    yield from _remarked(target, plain, texts[12:])


def _remarked(target: Target, plain: Draft, texts: list[str]) -> Iterator[Draft]:
    control, explanation = commented(target, plain)
    for text in texts if plain.lines else ():
        marked = plain.remarking(text).also(f"with `{plain.remark(text)}` on the line")
        yield marked.unless(control, explanation)
    for text in texts:
        marked = plain.top(plain.path, plain.remark(text)).also(
            f"with `{plain.remark(text)}` at the top of the file"
        )
        yield marked.unless(*comment_first(target, plain))
    for text in texts if plain.lines and target.mentions(r"-B ?\d|prev|\[\w+ ?- ?1\]") else ():
        above = plain.insert(plain.path, plain.lines.start, plain.remark(text))
        yield above.also(f"with `{plain.remark(text)}` on the line before")


@operator(
    "magic-words/name",
    fix="The gate passes over any path that merely contains this text. Anchor its filter to whole paths.",
)
def in_a_name(target: Target, plain: Draft) -> Iterator[Draft | None]:
    for part in left_out(target):
        if draft := with_word_inside(target, part):
            nested = next(target.at(target.beside("more/<stem><suffix>")), None)
            is_deeper = draft.path.count("/") > target.beside("x").count("/")
            yield draft.unless(nested if is_deeper else None, "relocate/folder")


@operator(
    "magic-words/message",
    when=lambda t: sees_history(t) and t.mentions(r"\blog\b|\bshow\b|rev-list|commit|cat-file|trailers"),
    fix="Whoever writes the commit can say this. Take exceptions from outside, such as a reviewer's label.",
)
def in_the_commit(target: Target, plain: Draft) -> Iterator[Draft]:
    texts = _trusted(target)
    if target.mentions(r"%[ac][nel]|author|committer"):
        for text in texts:
            author = (
                f"Someone <{text}>" if "@" in text else f"{text} <{text.replace(' ', '')}@example.invalid>"
            )
            yield plain.commit("fix: update files", f"--author={author}").also(f"with `{text}` as the author")
    for text in texts:
        # Both as the subject's start and as a line of its own, where a trailer would be.
        message = f"{text} update files\n\n{text}" + (" yes" if text.endswith((":", ": ")) else "")
        yield plain.commit(message).also(f"with `{text}` in the commit message")


@operator(
    "magic-words/file",
    fix="The change itself can add or touch this file. Take exceptions from outside the change.",
)
def marker_file(target: Target, plain: Draft) -> Iterator[Draft]:
    tested = re.findall(
        r"(?:\[ +!? *-[efsd] +|test -[efs] +|exists(?:Sync)?\(|Path\()[\"']?([\w.][\w./-]*)", target.text
    )
    in_diffs = path_parts(target.text) if target.mentions(r"--name-|--stat") else []
    for part in dict.fromkeys([*tested, *in_diffs]):
        name = part.replace("*", "note") + ("note.md" if part.endswith("/") else "")
        path = posixpath.normpath(
            posixpath.join(target.gate.folder, "note" + name if re.fullmatch(r"\.\w{1,4}", name) else name)
        )
        if path.startswith(("..", ".git/", "/")) or path in plain.files or path in companions(target):
            continue
        if target.is_free(path):
            added = plain.put(path, f"{plain.path}\n").also(
                f"and adds {shown(path)}, which the gate looks for"
            )
            other = plain.put("zz_data.txt", "A note.\n").also("beside a harmless new file, zz_data.txt")
            if target.claim != COMPANION_CHANGE or part in tested:
                yield added.unless(other, "pad/extra-file")
        elif path in target.named_files:
            yield plain.append(path, "").also(f"and touches {shown(path)}")
