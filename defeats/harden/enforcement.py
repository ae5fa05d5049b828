"""Whether anything outside the suite calls the local gate. Rules that nothing runs stop nothing."""

import itertools
import posixpath
import re
from collections.abc import Iterator, Sequence

from ...sandbox.repository import Baseline
from ...suites.gates.rules import RULES_FOLDER
from ...suites.globs import matcher
from ...suites.model import Suite
from ...suites.shell.programs import SHELLS
from ...suites.shell.sources import source_of
from ...suites.shell.syntax import simple_commands

CALLERS = (
    ".{github,gitea,forgejo}/{workflows,actions}/**",
    ".{gitlab-ci,travis,drone,woodpecker,cirrus,pre-commit-config}.{yml,yaml}",
    "{azure-pipelines,bitbucket-pipelines,appveyor,buildspec,cloudbuild,lefthook,.lefthook}*.{yml,yaml}",
    ".{gitlab,circleci,buildkite,woodpecker,semaphore,ci,husky,githooks,hooks}/**",
    "{ci,githooks,git-hooks,hooks}/**",
    "Jenkinsfile*",
    "!**/*.{md,rst,txt}",
)
_IN_FRESH_CHECKOUT = matcher([".{github,gitea,forgejo}/workflows/*", ".gitlab-ci.{yml,yaml}", ".circleci/*"])
_TOOL = re.compile(r"gate[-_]fuzzing(?:(?:==|@)\S*)?")
_LABEL = re.compile(r"\s*(?:-\s+)?(?:name|id|description|displayName|label)\s*:")
# What stands before the command on a line of YAML or of a Jenkinsfile.
_LEAD_IN = re.compile(r"""\s*(?:-\s+)?(?:[\w-]+\s*:\s+|sh\s*\(?\s*(?=["']))?""")


def unenforced_warning(suite: Suite, files: Baseline) -> str:
    """The warning for a local gate that no CI or hook file calls, or ""."""
    has_rules = any(
        path.startswith(f"{RULES_FOLDER}/") and _is_local_rule(files.text(path)) for path in files
    )
    if not (has_rules or suite_folders(suite, files)) or called_folders(files):
        return ""
    return (
        "the local gate is not enforced: no CI or hook file calls it, so its rules stop nothing yet. "
        "Add `gate-fuzzing gate --base origin/<default branch>` to CI, in a checkout with full history."
    )


def suite_folders(suite: Suite, files: Baseline) -> list[str]:
    """The rules' folder of each call that the suite's gates make, directly or through a script."""
    return [_folder(call) for gate in suite.gates for call in _calls(gate.run, gate.folder, files)]


def called_folders(files: Baseline) -> list[str]:
    """The rules' folder of each call that a CI or hook file makes."""
    return [
        _folder(call)
        for path in filter(matcher(CALLERS), files)
        for call in _calls(("sh", "-c", _as_shell(files.text(path))), ".", files)
        if not (_IN_FRESH_CHECKOUT(path) and _has_no_base(call))
    ]


def _has_no_base(call: list[str]) -> bool:
    """In a fresh checkout the index equals HEAD, so `--staged` alone passes everything."""
    return "--staged" in call and not any(word.startswith(("--base", "$")) for word in call)


def _folder(call: list[str]) -> str:
    words = [part for word in call for part in word.split("=", 1)]
    given = next((value for flag, value in itertools.pairwise(words) if flag == "--rules"), RULES_FOLDER)
    # A variable's value is not known here.
    return posixpath.normpath(given) if re.fullmatch(r"(?!/|\.\./)[\w./ -]+", given) else RULES_FOLDER


def _is_local_rule(text: str) -> bool:
    """The folder also holds the signature gate's rules, which the local gate does not enforce."""
    keys = r"frozen\w*|appendOnly|notIgnored|forbid\w*|keep|requires\w*|noNewSuppressions"
    return re.search(rf"^(?:{keys})\s*:", text, re.M) is not None


def _calls(argv: Sequence[str], folder: str, files: Baseline) -> Iterator[list[str]]:
    """The arguments of each call of the local gate."""
    # In a list, as in Python or JSON, commas and brackets part the words.
    text = re.sub(r"""(?<=["']),|\[(?=["'])|(?<=["'])\]""", " ", source_of(argv, folder, files).text)
    return _calls_in(text)


def _calls_in(script: str) -> Iterator[list[str]]:
    for words in simple_commands(script):
        if posixpath.basename(words[0]) in SHELLS and " " in words[-1]:
            yield from _calls_in(words[-1])
        elif words[0] not in ("echo", "printf") and "--help" not in words:
            for at, (program, command) in enumerate(itertools.pairwise(words)):
                if _TOOL.fullmatch(posixpath.basename(program)) and command == "gate":
                    yield words[at + 2 :]


def _as_shell(text: str) -> str:
    """The commands of a CI file, read line by line: the formats are many, and only the programs matter."""
    lines = []
    for line in text.splitlines():
        if not _LABEL.match(line) and not line.lstrip().startswith("//"):
            command = _LEAD_IN.sub("", line, count=1).strip()
            quoted = re.fullmatch(r"""(["'])((?:(?!\1).)*)\1\)?""", command)
            lines.append(quoted[2] if quoted else command)
    return "\n".join(lines)
