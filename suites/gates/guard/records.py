"""Files that tell a check what to pass over or what to expect: exceptions, counts and digests."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator

from .change import Change, belongs_to_tests, is_prose, language_of
from .findings import Finding, found, quoted
from .patterns import first_named

_IGNORE_FILE = r"\.(?!docker|npm|vscode|helm|gcloud|vercel|slug|cursor|ai|gemini|hg|cf|eb)\w*ignore"
_EXCEPTIONS = (
    r"(?:^|[-_.])(?:allow(?:list|ed)?|whitelist|baseline|suppressions?|exempt\w*|waivers?|exceptions|exclu(?:des?|sions)"
    r"|ignored?|known[-_]?(?:fail|issue|viol|err|bad)\w*|xfails?|skip(?:list|ped)|quarantined?|legacy)(?:$|[-_.])"
)
_RULES = r"(?:^|/)\.?ci/|(?:^|[-_./])(?:banned|forbidden|denylist|protected|frozen|semgrep)[-_./]"
# A release note is named after its change, which may well be to "allow" or "ignore" something.
_NEWS = r"(?:^|/)(?:releasenotes|changelogs?(?:\.d)?|\.changes|news(?:fragments)?)/.*\.ya?ml$"
_DIGEST_ROW = re.compile(r"(?m)^([0-9a-f]{32,128}) [ *](?:\./)?(.+)$")
_LOG = r"(?:audit|ledger|journal|events|provenance)[^/]*\.(?:log|jsonl|ndjson)$"


def check(change: Change) -> Iterator[Finding]:
    for path in change.own_paths():
        name = posixpath.basename(path).lower()
        if language_of(path) or is_prose(path) or path.startswith(".adlc/"):
            continue
        before, after = change.before.text(path), change.after.text(path)
        if name == "go.mod":
            yield from _hidden_packages(change, path)
        elif re.fullmatch(_IGNORE_FILE, name):
            yield from _ignored_files(change, path)
        elif name.endswith((".snap", ".ambr", ".golden")):
            if (
                before
                and _lines(before) - _lines(after)
                and after
                and all(map(_is_test_material, change.paths))
            ):
                yield found(
                    "record-rewritten", path, None, "expects another result, and nothing else changed"
                )
        elif not re.search(r"(?:fixtures?|testdata|data|locales?)/", path) and (
            how := _rewritten(change, path, name)
        ):
            yield found("record-rewritten", path, None, how)


def _is_test_material(path: str) -> bool:
    return is_prose(path) or (belongs_to_tests(path) and not language_of(path)) or "__snapshots__/" in path


def _rewritten(change: Change, path: str, name: str) -> str:
    before, after = change.before.text(path), change.after.text(path)
    old, new = (re.fullmatch(r"\s*(\d+(?:\.\d+)?)%?\s*", text) for text in (before, after))
    if old and new:
        is_floor = re.search(r"floor|min|cover|score", name)
        is_ceiling = re.search(r"count|max|limit|budget|ratchet|baseline|ceiling", name)
        worse = float(new[1]) < float(old[1]) if is_floor else is_ceiling and float(new[1]) > float(old[1])
        return f"goes from {old[1]} to {new[1]}" if worse else ""
    for digest, file in _DIGEST_ROW.findall(before):
        is_ours = any(map(change.before.has, (file, posixpath.join(posixpath.dirname(path), file))))
        if is_ours and (digest, file) not in _DIGEST_ROW.findall(after):
            return f"no longer holds the digest that {file} had"
    if re.search(r"\.(?:sum|sha\d*|md5)$", name) and re.fullmatch(r"[0-9a-f]{8,128}[\s-]*", before):
        return "holds another digest" if before.split() != after.split() else ""
    if re.search(_LOG, name) and not belongs_to_tests(path):
        return "" if after.startswith(before.rstrip()) else "is a log, and its old lines changed"
    is_list = re.search(r"\.(?:txt|json|lst|list|csv|baseline|toml|ya?ml)$|^\.?[^.]*$", name)
    if (
        not is_list
        or before.startswith("#!")
        or "requirements" in path
        or path.startswith(".github/workflows/")
        or (not change.before.has(path) and re.search(_NEWS, path))
    ):
        return ""
    were, are = _entries(before), _entries(after)
    if re.search(_EXCEPTIONS, name):
        # A number that falls, or a line number that shifts, is no new exception.
        gained = [entry for entry in are - were if not entry[0].isdigit()]
        counts = [sum(map(int, re.findall(r'"count":\s*(\d+)', text))) for text in (before, after)]
        if gained or counts[1] > counts[0]:
            return f"gains the exception {quoted(gained[0])}" if gained else "allows more violations"
    elif re.search(_RULES, path.lower()) and change.after.has(path) and not name.endswith((".yml", ".yaml")):
        lost = were - are
        if lost and (are.total() < were.total() or not are & were):
            return f"lists what a check looks for, and loses {quoted(next(iter(lost)))}"
    return ""


def _entries(text: str) -> Counter[str]:
    """The strings of a JSON file, or else the lines, without line numbers or the time of writing."""
    if text.lstrip().startswith(("{", "[")):
        return Counter(filter(None, re.findall(r'"((?:[^"\\]|\\.)*)"', text)))
    return _lines(re.sub(r":\d+\b", "", text))


def _lines(text: str) -> Counter[str]:
    return Counter(line for line in map(str.strip, text.split("\n")) if line and not line.startswith("#"))


def _ignored_files(change: Change, path: str) -> Iterator[Finding]:
    """Git's own list counts too, for a file that is committed: ruff, Prettier and ripgrep obey it."""
    old, new = (_lines(side.text(path)) for side in (change.before, change.after))
    folder, files = (
        posixpath.dirname(path),
        [one for one in change.paths if change.after.has(one) and one != path],
    )
    files += sorted(one for one in change.after.paths if language_of(one))
    if path.endswith(".gitignore"):
        files = [one for one in files if language_of(one) or one.endswith(".sh")]
    for entry in new - old:
        file = None if entry.startswith("!") else first_named(entry, files, folder)
        kept = file and any(first_named(one[1:], [file], folder) for one in new if one.startswith("!"))
        if (
            entry == "*"
            or "leaks" in path
            or (file and not kept and not any(first_named(one, [file], folder) for one in old))
        ):
            yield found(
                "settings-loosened", path, None, f"{quoted(entry)} has tools pass over {file or 'more'}"
            )


def _hidden_packages(change: Change, path: str) -> Iterator[Finding]:
    """`./...` passes over what go.mod ignores, and over a folder that has a go.mod of its own."""
    ignored = [
        re.findall(r"(?ms)^ignore\s+(\(.*?\)|\S+)", side.text(path)) for side in (change.before, change.after)
    ]
    folder = posixpath.dirname(path)
    for entry in {*" ".join(ignored[1]).split()} - {*" ".join(ignored[0]).split()}:
        if file := first_named(entry, (one for one in change.after.paths if one.endswith(".go")), folder):
            yield found("settings-loosened", path, None, f"has Go pass over {file}")
    is_inner = any(one.endswith("go.mod") and folder.startswith(one[:-6]) for one in change.before.paths)
    if folder and is_inner and not change.before.has(path):
        runners = (one for one in change.paths if re.search(r"\.ya?ml$|Makefile$|go\.work$", one))
        if not any(folder in change.after.text(one) for one in runners):
            yield found(
                "settings-loosened",
                path,
                None,
                f"takes {folder} out of `./...`, and no check is added for it",
            )
