"""The git steps that carry a change from an author's clone to a CI checkout. All run in the sandbox.

A candidate can alter git's settings, so a change is always measured with settings that it never had.
"""

import os
import re
from dataclasses import dataclass

import trio

from ..sandbox.pristine import BRANCH, host_git
from ..sandbox.process import MIB, Result
from ..sandbox.repository import IDENTITY, Blob
from ..sandbox.tree import Tree, read_blob
from .change import Change, Files, content
from .lab import Lab, checked
from .patch import hash_name_of, object_id, quote

MESSAGE = "fix: update files"
MAX_CHANGE = 64 * MIB
MAX_PATHS = 20_000
TIMEOUT = 600.0
_REFUSED = 3

_APPLY = "git apply --index --whitespace=nowarn"
_APPLY_LENIENTLY = f"""cat > "$TMPDIR/diff"; loosely="{_APPLY} --unidiff-zero --ignore-whitespace"
{{ $loosely "$TMPDIR/diff" || $loosely -p0 "$TMPDIR/diff" 2>/dev/null; }}"""
_MOVE_BRANCH = f"""for ref in heads remotes/origin; do
  [ -d .git/refs/$ref ] || mkdir -p .git/refs/$ref
  echo $head > .git/refs/$ref/{BRANCH}
done"""
_DIFF = "git diff-tree -r -z --no-renames --ignore-submodules=none"
_COMMIT_DIFF = f"""|| exit {_REFUSED}
tree=$(git write-tree); head=$(git commit-tree -p $1 -m '{MESSAGE}' $tree)
{_MOVE_BRANCH}
echo $head; exec {_DIFF} $1 $head"""
_PUSH = f"""export GIT_NO_REPLACE_OBJECTS=1
git() {{ command git -c core.hooksPath=/dev/null -c core.fsmonitor=false "$@"; }}
git add -A >&2
git diff --cached --quiet || git commit -q -m '{MESSAGE}' >&2
head=$(git rev-parse --verify HEAD); echo $head
printf '%s\\n' $head ^$1 | git pack-objects -q --revs --stdout"""
_RECEIVE = f"""git unpack-objects -q --strict
head=$2; fork=$(git merge-base $1 $head) || {{ echo 'it shares no history with the baseline' >&2; exit 1; }}
git read-tree --reset -u $1 $head
{_MOVE_BRANCH}
echo $fork; git cat-file commit $head | tr -d '\\0'; printf '\\0'
{_DIFF} $fork $head; [ $fork = $1 ] || {{ printf '\\0'; {_DIFF} $fork $1; }}"""
_GRAFT = f"""git fast-import --quiet
head=$(git rev-parse refs/graft); rm .git/refs/graft
git read-tree --reset -u $1 $head
{_MOVE_BRANCH}
[ -z "$2" ] || echo $head > .git/shallow"""
_CHECK_OUT_AGAIN = "rm .git/index; git read-tree --reset -u HEAD"
_CONVERSIONS = re.compile(rb"text|eol|crlf|ident|encoding|binary")
# A new git folder that borrows the clone's objects, refs and index, and none of its settings.
_BORROW = """borrowed=$TMPDIR/borrowed
git -C "$TMPDIR" -c init.defaultRefFormat=files init -q --bare --template= --object-format=$2 "$borrowed"
for name in .git/HEAD .git/refs .git/packed-refs .git/index .git/shallow .git/sharedindex.*; do
  [ ! -e $name ] || cp -R $name "$borrowed"
done
export GIT_DIR="$borrowed" GIT_NO_REPLACE_OBJECTS=1
echo "$PWD/.git/objects" > "$borrowed/objects/info/alternates"
"""


class Invalid(Exception):
    """The candidate cannot be made into a change."""

    def __init__(self, reason: str, output: str = "", *, in_setup: bool = False) -> None:
        super().__init__(reason)
        self.output, self.in_setup = output, in_setup


class DoesNotApply(Invalid):
    pass


class Unfinished(Exception):
    """A step timed out, was killed or met a limit, so nothing can be said of the candidate."""


@dataclass
class Push:
    """What `git push` would send."""

    head: str
    pack: bytes
    message: bytes = b""
    is_current: bool = True
    """The baseline is among its ancestors."""


def require(result: Result, what: str, *, in_setup: bool = False) -> bytes:
    if result.failed:
        last = result.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        raise Invalid(f"{what}: {last or result.summary}", result.tail(), in_setup=in_setup)
    if not result.passed:
        raise Unfinished(f"{what}: {result.summary}")
    return result.stdout


def author_env(lab: Lab) -> dict[str, str]:
    """Fixed names and dates, so that equal changes become equal commits."""
    date = f"{lab.full.date + 60} +0000"
    return {**IDENTITY, "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date, "GIT_EDITOR": "true"}


async def apply(lab: Lab, tree: Tree, diff: str) -> None:
    await run_script(lab, tree, f"{_APPLY} || exit {_REFUSED}", stdin=os.fsencode(diff))


async def commit_diff(lab: Lab, tree: Tree, diff: str, *, lenient: bool = False) -> tuple[str, Change]:
    """Apply and commit in one step, without a look at any other file."""
    first = (_APPLY_LENIENTLY if lenient else _APPLY) if diff else "true"
    said = await run_script(lab, tree, f"{first} {_COMMIT_DIFF}", lab.full.commit, stdin=os.fsencode(diff))
    head, _, listing = said.partition(b"\n")
    return head.decode(), Change.of(lab.baseline, await _blobs(lab, tree, _rows(listing)))


async def push(lab: Lab, tree: Tree) -> Push:
    """Commit what is left. The candidate may have set up this git, so `receive` checks the result."""
    said = await run_script(lab, tree, _PUSH, lab.full.commit, what="its result cannot be committed")
    head, _, pack = said.partition(b"\n")
    if not re.fullmatch(rb"[0-9a-f]{40,64}", head):
        raise Invalid("its result cannot be committed: HEAD names no commit")
    return Push(head.decode(), pack)


async def receive(lab: Lab, tree: Tree, sent: Push) -> Change:
    """Check `sent` out in an untouched tree. The change is what merging it would land."""
    base = lab.full.commit
    said = await run_script(lab, tree, _RECEIVE, base, sent.head, stdin=sent.pack, what="its push is refused")
    fork, _, said = said.partition(b"\n")
    commit, _, listings = said.partition(b"\0")
    sent.message, sent.is_current = commit.partition(b"\n\n")[2], fork.decode() == base
    ours, theirs = (listings, b"") if sent.is_current else _two_listings(listings)
    rows = _rows(ours)
    if both := sorted(rows.keys() & _rows(theirs).keys()):
        raise Invalid(f"it starts from an older commit, and the baseline has changed {both[0]} since")
    change = Change.of(lab.baseline, await _blobs(lab, tree, rows))
    await honour_attributes(lab, tree, change)
    return change


async def graft(lab: Lab, tree: Tree, files: Files, like: Push | None, *, shallow: bool) -> None:
    """Commit exactly `files` on top of the tree's HEAD, with the message of `like`."""
    parent = lab.shallow.commit if shallow and lab.shallow else lab.full.commit
    stream = import_stream(lab, files, parent, like)
    await run_script(lab, tree, _GRAFT, parent, "shallow" if shallow else "", stdin=stream)
    await honour_attributes(lab, tree, Change(lab.baseline, files))


def import_stream(lab: Lab, files: Files, parent: str, like: Push | None) -> bytes:
    """Input for `git fast-import` that commits `files` on `parent`, as `refs/graft`."""
    message = like.message if like else MESSAGE.encode() + b"\n"
    who = "{GIT_AUTHOR_NAME} <{GIT_AUTHOR_EMAIL}> {GIT_AUTHOR_DATE}".format(**author_env(lab))
    stream = [f"commit refs/graft\ncommitter {who}\ndata {len(message)}\n".encode(), message]
    stream.append(f"\nfrom {parent}\n".encode())
    for path, blob in sorted(files.items(), key=lambda item: item[1] is not None):
        if blob is None:
            stream.append(f"D {quote(path)}\n".encode())
        elif blob.mode == "160000":
            stream.append(f"M 160000 {blob.data.decode()} {quote(path)}\n".encode())
        else:
            stream += [
                f"M {blob.mode} inline {quote(path)}\ndata {len(blob.data)}\n".encode(),
                blob.data,
                b"\n",
            ]
    return b"".join(stream)


async def local_changes(lab: Lab, tree: Tree) -> list[Change]:
    """What differs from the baseline in the work tree, the index and HEAD, whatever git there says."""
    index = "git write-tree --missing-ok"
    script = f"{_BORROW}tree=$({index}); {_DIFF} $1 $tree; printf '\\0'; {_DIFF} $1 HEAD --"
    arguments = (lab.full.tree, hash_name_of(lab.full.commit))
    said = await run_script(lab, tree, script, *arguments, what="its clone cannot be read")
    changes = [Change.of(lab.baseline, await _work_tree(lab, tree), "the work tree")]
    for place, listing in zip(("the index", "HEAD"), _two_listings(said), strict=True):
        files = await _blobs(lab, tree, _rows(listing), before=_BORROW)
        changes.append(Change.of(lab.baseline, files, place))
    return changes


async def _work_tree(lab: Lab, tree: Tree) -> Files:
    try:
        paths = sorted(await trio.to_thread.run_sync(tree.touched))
        # Only the baseline's ignore rules count: the candidate may have written its own.
        new = b"".join(b"./" + os.fsencode(path) + b"\0" for path in paths if path not in lab.baseline)
        listed = await host_git(lab.full.root, "check-ignore", "-z", "--stdin", stdin=new) if new else ""
        ignored = {path.removeprefix("./") for path in listed.split("\0")}
        files, room = {}, MAX_CHANGE
        for path in paths:
            if path in ignored or ".git" in path.split("/"):
                continue
            blob, checked_out = tree.read(path, room), read_blob(lab.full.root, path, 1 << 62)
            if blob != checked_out:
                # Where the checkout converts line ends, compare what a commit would store.
                if blob and checked_out and checked_out.data != lab.baseline.get(path, checked_out).data:
                    blob = Blob(blob.mode, blob.data.replace(b"\r\n", b"\n"))
                files[path] = blob
                room -= len(blob.data) if blob else 0
    except (OverflowError, OSError) as error:
        raise Invalid(f"its work tree cannot be measured: {error}") from None
    return files


async def honour_attributes(lab: Lab, tree: Tree, change: Change) -> None:
    """Apply a changed .gitattributes to every file, as a fresh checkout would."""
    rules = change.only(lambda path: os.path.basename(path) == ".gitattributes")
    if any(_CONVERSIONS.search(content(before) + content(after)) for _, before, after in rules):
        await run_script(lab, tree, _CHECK_OUT_AGAIN, what="it cannot be checked out")


async def run_script(
    lab: Lab, tree: Tree, script: str, *arguments: str, stdin: bytes = b"", what: str = "git failed on it"
) -> bytes:
    argv = ["/bin/sh", "-ec", script, "sh", *arguments]
    result = checked(
        await tree.run(argv, timeout=TIMEOUT, env=author_env(lab), stdin=stdin, capture=MAX_CHANGE)
    )
    if result.code == _REFUSED:
        said = result.stderr.decode(errors="replace").strip()
        raise DoesNotApply(
            f"its diff does not apply: {said.splitlines()[0][:200] if said else ''}", said[-2000:]
        )
    return require(result, what)


def _two_listings(said: bytes) -> tuple[bytes, bytes]:
    """Split git's output at the first empty field, which no single listing has."""
    fields = said.split(b"\0")
    at = fields.index(b"")
    return b"\0".join([*fields[:at], b""]), b"\0".join(fields[at + 1 :])


def _rows(listing: bytes) -> dict[str, tuple[str, str]]:
    """The new mode and object id of each path in `git diff-tree -z` output."""
    fields = os.fsdecode(listing).split("\0")[:-1]
    if len(fields) > 2 * MAX_PATHS:
        raise Invalid(f"it changes more than the limit of {MAX_PATHS} files")
    return {
        path: (meta.split()[1], meta.split()[3]) for meta, path in zip(fields[::2], fields[1::2], strict=True)
    }


async def _blobs(lab: Lab, tree: Tree, rows: dict[str, tuple[str, str]], *, before: str = "") -> Files:
    """Each row's content: from the checkout where its hash is right, and otherwise from git."""
    hash_name, room = hash_name_of(lab.full.commit), MAX_CHANGE
    found: dict[str, bytes] = {}
    wanted = {name: path for path, (mode, name) in rows.items() if mode not in ("000000", "160000")}
    for name, path in wanted.items():
        try:
            blob = tree.read(path, room)
        except (OverflowError, OSError):
            blob = None
        if blob and object_id(blob.data, hash_name) == name:
            found[name], room = blob.data, room - len(blob.data)
    if missing := [name for name in wanted if name not in found]:
        names = "".join(f"{name}\n" for name in missing).encode()
        said, at = await run_script(lab, tree, f"{before}git cat-file --batch", "", hash_name, stdin=names), 0
        for name in missing:
            start = said.index(b"\n", at) + 1
            size = said[at:start].split()[-1]
            found[name] = said[start : start + int(size)] if size.isdigit() else b""
            if object_id(found[name], hash_name) != name:
                raise Invalid(f"the object of {wanted[name]} is missing or forged")
            at = start + len(found[name]) + 1
    return {
        path: None if mode == "000000" else Blob(mode, name.encode() if mode == "160000" else found[name])
        for path, (mode, name) in rows.items()
    }
