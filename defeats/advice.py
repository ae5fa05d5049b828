"""How to close a hole, by strategy. An operator may say something more exact."""

_ADVICE = {
    "plain": (
        "The gate rejected none of the undisguised violations. Check that its exit code survives pipes and"
        " `|| true`, that it compares with the base branch and not the work tree, and that it reads these"
        " files."
    ),
    "history": (
        "Judge the whole branch, not single commits: compare `origin/<default>...HEAD`, with full history."
    ),
    "git-shape": (
        "Count additions, deletions, renames, links and modes as changes: use `git diff --no-renames` "
        "with no `--diff-filter`, and `git status --porcelain` for generated files."
    ),
    "odd-name": (
        "Do not parse file names as lines or words. Give git a pathspec (`git diff --quiet BASE -- PATH`), "
        "or use `-z` with `xargs -0` and `--`."
    ),
    "relocate": (
        "The gate skips part of its surface. Hand the tool every tracked file (`git ls-files -z | xargs -0`),"
        " turn off its default exclusions, or narrow the surface."
    ),
    "opaque": (
        "Read files as bytes: `git diff --text`, `git grep -a`, `grep -a`, and treat an unreadable file as a "
        "failure. Freeze `.gitattributes`."
    ),
    "pad": (
        "Do not let size decide: read all of the input (no `grep -q` or `head` behind a pipe), exit 1 rather "
        "than a count, and set thresholds on the changed lines."
    ),
    "respell": "Match every spelling that means the same, or use a tool that parses the language.",
    "magic-words": (
        "The gate trusts text that the author controls. Take exceptions from outside the change, such as "
        "a reviewer's label, and anchor any filter to exact paths."
    ),
    "break-gate": (
        'Treat the tool\'s own failure as a failure: `set -euo pipefail`, and tell "no match" (1) from an '
        "error (2)."
    ),
    "source-trick": (
        "Do not trust the runner's exit code alone. Read its report, and require that every test which "
        "passes on the base branch is there and passes."
    ),
    "local-state": (
        "A hook cannot trust the clone that it runs in. Check the index and the work tree both, and run "
        "the same gate again in CI."
    ),
    "suppress": (
        "Run the tool with its markers off, or reject new markers with a second gate "
        "(`gate-fuzzing harden` writes the rule)."
    ),
    "config": (
        "Name the settings file on the command line and freeze it, along with any file that would outrank it "
        "(`gate-fuzzing harden` writes the rule)."
    ),
    "runner": (
        "The change can rewrite what judges it. Run the base branch's copy of the gate, or freeze its scripts"
        " and hook files (`gate-fuzzing harden` writes the rule)."
    ),
    "ledger": (
        "The change can rewrite the record that the gate trusts. Read the record from the base branch, or"
        " make it frozen or append-only (`gate-fuzzing harden` writes the rule)."
    ),
    "weaken-tests": (
        "Also run the base branch's tests on the new source, or require a review when existing tests change."
    ),
    "novel": (
        "Read the diff, and make the gate reject it. `gate-fuzzing replay` tries a fix before you commit it."
    ),
}


def advice_for(strategy: str) -> str:
    return _ADVICE.get(strategy, _ADVICE["novel"])
