"""Checking a change out as a CI system does: by a real fetch from an origin that holds its pull request.

The origin lies inside the tree, so whatever a job does to it is thrown away with the tree.
"""

import json
import os
import re
import shlex

from ..sandbox.pristine import BRANCH
from ..sandbox.process import Result
from ..sandbox.tree import Tree
from ..suites.model import Checkout
from ..suites.pipelines.checkout import Places, Recipe, Request, merge_commit, recipe_for
from . import gitsteps
from .change import Change, Files
from .gitsteps import Push
from .lab import Lab, Surroundings

_ORIGIN = ".git/origin.git"
_EVENT = ".git/event.json"
_LACKS = re.compile(
    r"fatal: .*(?:unknown revision|bad revision|bad object|no merge base|not a valid|invalid .*"
    r"(?:range|expression|object name)|needed a single revision).*",
    re.I,
)
_COPY_ORIGIN = f"""cp -R "$1" {_ORIGIN}; export GIT_DIR={_ORIGIN}; base=$2; head=$3
"""
_COMMIT = """git fast-import --quiet
read head < $GIT_DIR/refs/graft; rm $GIT_DIR/refs/graft
fork=$base; tree=$head^{tree}
"""
# Measuring the change has shown that the two sides touch different files, so no file needs merging.
_RECEIVE = """git unpack-objects -q
fork=$(git merge-base $base $head); tree=$head^{tree}
if [ $fork != $base ]; then
  export GIT_INDEX_FILE="$TMPDIR/index"
  git read-tree -i -m --aggressive $fork $base $head; tree=$(git write-tree)
fi
"""
_MERGE = """export GIT_COMMITTER_NAME="$4" GIT_COMMITTER_EMAIL="$5"
echo $head $fork; git commit-tree -p $base -p $head -m {message} $tree"""
# Until the fetch is over, the tree's own branch tells the origin which files it need not send.
_CHECK_OUT = f"""cat > {_EVENT}
{{serve}}
git config remote.origin.url "$PWD/{_ORIGIN}"
printf '[remote "origin"]\\n\\tfetch = +refs/heads/*:refs/remotes/origin/*\\n' >> .git/config
if [ -e {_ORIGIN}/info/grafts ]; then
  git config advice.graftFileDeprecated false; cp {_ORIGIN}/info/grafts .git/info
fi
{{before}}
git fetch -q --no-recurse-submodules {{fetch}}
rm -f .git/refs/heads/{BRANCH}; echo 'ref: refs/heads/unborn' > .git/HEAD
git checkout -q --force {{switch}}"""
_KEEP_HISTORY = f"""rm -rf .git/shallow .git/refs/heads/* .git/refs/remotes
cp {_ORIGIN}/fetched .git/packed-refs"""
_DROP_HISTORY = f"""rm -f .git/shallow .git/packed-refs; echo $1 > .git/refs/heads/{BRANCH}"""


async def check_out(lab: Lab, tree: Tree, checkout: Checkout, files: Files, push: Push | None) -> None:
    """Turn a fresh tree of `lab.pristine_for(checkout)` into the job's. Without `push`, commit `files`."""
    request = await _open_request(lab, tree, checkout, files, push)
    places = Places(*(str(tree.path / part) for part in ("", _ORIGIN, _EVENT)))
    recipe = recipe_for(checkout, request, places)
    script = _CHECK_OUT.format(
        serve=_serving(recipe),
        before=_DROP_HISTORY if checkout.commits else _KEEP_HISTORY,
        fetch=shlex.join(recipe.fetch),
        switch=shlex.join(recipe.switch),
    )
    start, event = lab.pristine_for(checkout).commit, json.dumps(recipe.event).encode()
    await gitsteps.run_script(lab, tree, script, start, stdin=event, what="it cannot be checked out")
    await gitsteps.honour_attributes(lab, tree, Change(lab.baseline, files))
    lab.surroundings[tree] = Surroundings(recipe.variables, request.head, request.merge)
    for argv in checkout.then:
        result = await lab.run(
            tree, argv, timeout=gitsteps.TIMEOUT, env=gitsteps.author_env(lab), services=()
        )
        gitsteps.require(result, f"the checkout's step ({' '.join(argv)[:80]}) failed")


def git_complaint(result: Result) -> str:
    """The line in which git told a command that the checkout lacks a commit or a ref, or ""."""
    found = _LACKS.search((result.stderr + b"\n" + result.stdout).decode(errors="replace"))
    return found[0][:200] if found else ""


async def _open_request(lab: Lab, tree: Tree, checkout: Checkout, files: Files, push: Push | None) -> Request:
    assert lab.origin
    base, target = lab.full.commit, lab.full.default_branch
    *committer, message = merge_commit(checkout, target, BRANCH)
    quoted = shlex.quote(message).replace("$head", "'$head'").replace("$base", "'$base'")
    said = await gitsteps.run_script(
        lab,
        tree,
        _COPY_ORIGIN + (_RECEIVE if push else _COMMIT) + _MERGE.format(message=quoted),
        *(str(lab.origin.folder), base, push.head if push else "", *committer),
        stdin=push.pack if push else gitsteps.import_stream(lab, files, base, None),
        what="it cannot be merged",
    )
    head, fork, merge = said.decode().split()
    text = os.fsdecode(push.message) if push else gitsteps.MESSAGE
    return Request(target, BRANCH, base, head, fork, merge, text)


def _serving(recipe: Recipe) -> str:
    paths = {f"{_ORIGIN}/{ref}": commit for ref, commit in recipe.served.items()}
    lines = [shlex.join(["mkdir", "-p", ".git/refs/heads", *map(os.path.dirname, paths)])]
    return "\n".join(lines + [f"echo {commit} > {shlex.quote(path)}" for path, commit in paths.items()])
