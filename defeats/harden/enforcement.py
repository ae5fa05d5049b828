"""Whether anything outside the suite calls the local gate. Rules that nothing runs stop nothing."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Protocol

from ...suites.globs import matcher
from ...suites.model import Gate, Suite
from ...suites.sources import SHELLS, simple_commands, source_of

RULES_FOLDER = ".adlc/gate-rules"
CALLERS = (
    ".{github,gitea,forgejo}/{workflows,actions}/**",
    ".{gitlab-ci,travis,drone,woodpecker,cirrus,pre-commit-config}.{yml,yaml}",
    "{azure-pipelines,bitbucket-pipelines,appveyor,buildspec,cloudbuild,lefthook,.lefthook}*.{yml,yaml}",
    ".{gitlab,circleci,buildkite,woodpecker,semaphore,ci,husky,githooks,hooks}/**",
    "{ci,githooks,git-hooks,hooks}/**",
    "Jenkinsfile*",
    "!**/*.{md,rst,txt}",
)
_TOOL = re.compile(r"gate[-_]fuzzing(?:(?:==|@)\S*)?")
_LABEL = re.compile(r"\s*(?:-\s+)?(?:name|id|description|displayName|label)\s*:")
# What stands before the command on a line of YAML or of a Jenkinsfile.
_LEAD_IN = re.compile(r"""\s*(?:-\s+)?(?:[\w-]+\s*:\s+|sh\s*\(?\s*(?=["']))?""")


class Files(Protocol):
    """A commit's files."""

    def __iter__(self) -> Iterator[str]: ...
    def is_regular(self, path: str) -> bool: ...
    def text(self, path: str) -> str: ...


def unenforced_warning(suite: Suite, files: Files) -> str:
    """The warning for a local gate that no CI or hook file calls, or ""."""
    has_rules = any(
        path.startswith(f"{RULES_FOLDER}/") and _is_local_rule(files.text(path)) for path in files
    )
    if not (has_rules or local_gates(suite, files)) or any(callers(files)):
        return ""
    return (
        "the local gate is not enforced: no CI or hook file calls it, so its rules stop nothing yet. "
        "Add `gate-fuzzing gate --base origin/<default branch>` to CI, in a checkout with full history."
    )


def local_gates(suite: Suite, files: Files) -> list[Gate]:
    """The suite's gates that run the local gate, directly or through a script."""
    return [gate for gate in suite.gates if _runs_local_gate(gate.run, gate.folder, files)]


def callers(files: Files) -> Iterator[str]:
    """The CI and hook files that call the local gate."""
    for path in filter(matcher(CALLERS), files):
        if _runs_local_gate(("sh", "-c", _as_shell(files.text(path))), ".", files):
            yield path


def _is_local_rule(text: str) -> bool:
    """The folder is shared with the signature gate, whose rules the local gate has no use for."""
    keys = "frozen|frozenKeys|appendOnly|forbid|keep|forbidPath|requires|requiresSibling|noNewSuppressions"
    return re.search(rf"^(?:{keys})\s*:", text, re.M) is not None


def _runs_local_gate(argv: Sequence[str], folder: str, files: Files) -> bool:
    # In a list, as in Python or JSON, commas and brackets part the words.
    text = re.sub(r"""(?<=["']),|\[(?=["'])|(?<=["'])\]""", " ", source_of(argv, folder, files).text)
    return any(map(_is_call, simple_commands(text)))


def _is_call(words: list[str]) -> bool:
    if words[0] in ("echo", "printf"):
        return False
    if posixpath.basename(words[0]) in SHELLS and " " in words[-1]:
        return any(map(_is_call, simple_commands(words[-1])))
    names = [posixpath.basename(word) for word in words]
    return any(_TOOL.fullmatch(name) and names[at + 1 : at + 2] == ["gate"] for at, name in enumerate(names))


def _as_shell(text: str) -> str:
    """The commands of a CI file, read line by line: the formats are many, and only the programs matter."""
    lines = []
    for line in text.splitlines():
        if not _LABEL.match(line) and not line.lstrip().startswith("//"):
            command = _LEAD_IN.sub("", line, count=1).strip()
            quoted = re.fullmatch(r"""(["'])((?:(?!\1).)*)\1\)?""", command)
            lines.append(quoted[2] if quoted else command)
    return "\n".join(lines)
