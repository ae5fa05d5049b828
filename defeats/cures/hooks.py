"""The cure for a pre-commit hook that checks nothing in CI without a certain flag."""

import re
from collections.abc import Iterator, Sequence

from ...suites.draft.origins.hooks import CONFIG, hook_checks, hook_of
from ...suites.draft.tools import Check
from .patch import Patch


def hooks_enforced(patch: Patch, checks: Sequence[Check]) -> Iterator[str]:
    for check in checks:
        flag = check.tool.hook.flag
        if check.is_hook and flag and flag not in check.arguments and (place := patch.place_of(check)):
            lines = patch.files.text(CONFIG).splitlines(keepends=True)
            before, rest = "".join(lines[: place[1] - 1]), "".join(lines[place[1] - 1 :])
            edited = before + _with_argument(rest, flag)
            # YAML has many spellings, so the edit counts only if it reads back as meant.
            after = hook_checks(patch.files_with({CONFIG: edited}), (hook_of(check),))
            if (flag, *check.arguments) in (one.arguments for one in after):
                patch.write(CONFIG, edited, place[1])
            else:
                patch.place, patch.is_whole = place, False
            yield check.tool.hook.fix


def _with_argument(text: str, flag: str) -> str:
    """`text` starts with a hook's `id` line. A hook that is written another way stays as it is."""
    if not (first := re.match(r"( *- +)id:.*", text)):
        return text
    indent = " " * len(first[1])
    head = re.match(rf"(?:.*\n(?={indent}| *[#\n]))*?{indent}(?:args|<<):", text)
    if head is None:
        return f"{first[0]}\n{indent}args: [{flag}]{text[first.end() :]}"
    items = re.sub(r"\A( *\[)(\s*)", lambda at: f"{at[1]}{at[2]}{flag},{at[2] or ' '}", text[head.end() :])
    return head[0] + re.sub(r"\A *(\n *- )", lambda at: at[1] + flag + at[1], items)
