"""The keys of a tool's file, data/NAME.toml, where `_` is written `-`.

A *place* is a settings file's name and then its keys: "pyproject.toml tool NAME exclude".
"""

from typing import Any, Literal

from msgspec import Struct, field

from ..languages.filetypes import suffix

CHECKER_KINDS = ("lint", "types", "secrets", "format")
"""The kinds of tool that judge a file's text. `init` shows them samples in this order."""


class _Table(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    pass


class Drafting(_Table, frozen=True):
    """What `init` needs to draft a gate."""

    read_only_with: str = ""  # for a formatter, the flags without which it rewrites files
    rewrites_with: str = ""
    watches_with: str = ""
    launches: str = ""  # the start of a command that runs another, named among its arguments
    runs_scripts: tuple[str, ...] = ()  # programs that take a package script's name without `run`
    run: str = ""  # its command where only its settings are found; <source> is the project's code
    run_order: int = 99  # where that gate comes in the draft
    adds: dict[str, tuple[str, ...]] = {}  # flags that `run` needs if one of their places is set
    hooks: tuple[str, ...] = ()  # its ids in pre-commit
    configured_by: tuple[str, ...] = ()  # places
    implied_by: tuple[str, ...] = ()  # globs of files that show it is in use without settings
    include: tuple[str, ...] = ()  # places that list what it reads when it is given no path
    exclude: tuple[str, ...] = ()  # places that hold globs of what it skips
    exclude_patterns: tuple[str, ...] = ()  # the same, as regular expressions
    ignore_file: str = ""
    cut_short: str = ""  # what it prints when it lists only some of its findings
    if_source_unloaded: str = ""  # advice for when its tests do not load the checkout's code


class Coverage(_Table, frozen=True):
    """How coverage is switched on, given a floor and narrowed. A flag or text is a pattern."""

    program: str = ""  # commands whose flags are about coverage: linters have a --fail-under too
    on_flag: str = ""
    off_flag: str = ""
    floor_flag: str = ""
    include_flag: str = ""
    omit_flag: str = ""
    options: tuple[str, ...] = ()  # places that add flags to its command
    places: tuple[str, ...] = ()  # each with {} where one of the `keys` goes
    keys: dict[Literal["floor", "include", "omit", "plugins"], tuple[str, ...]] = {}
    plugins: dict[str, dict[Literal["floor", "omit"], Any]] = {}  # what each one sets, if it is listed
    files: str = ""  # settings that may be code, and so are searched for the texts and lists
    floor_script: str = ""  # a script that compares the total with a floor by itself
    omit_text: str = ""  # in such a script, a filter whose group holds the parts of names that it drops
    on_text: str = ""
    floor_text: str = ""
    lists: dict[Literal["include", "omit", "omit-folders"], str] = {}  # the key before a list of globs
    root: str = ""  # how such a glob spells the project's folder


class Reach(_Table, frozen=True):
    """How to ask the tool about files that a gate does not give it."""

    takes_files: bool = True  # False if naming a file makes it ignore its settings
    with_files: tuple[str, ...] = ()  # flags that make it heed its exclusions then, and change nothing
    spares_tests: bool = False  # True if it looks for what only matters in code that ships
    list_all: tuple[str, ...] = ()  # flags that lift its limit on findings: see `cut-short`
    ignores: str = ""  # a pattern for a list of excluded globs, in `configured-by` files that are code
    show_rules: str = ""  # a flag that prints the rules for the file after it
    no_rules: str = "(?!)"  # a pattern for that output, or a remark on a file, when no rule applies to it
    picks_part: str = "(?!)"  # for a runner, a pattern for a flag and value that pick a shard or a project
    unloaded_hint: str = ""  # for a runner, how to make coverage count the files that no test loads
    table_from: str = "(?!)"  # for a runner, a pattern whose group is the file of coverage that a gate reads
    table: str = ""  # a script that prints one row for each source file in that <file>
    cure: str = ""  # how to make it read the files that it misses, if naming their folder would not


Violation = Literal["edit", "new file", "new folder"]
"""Where the violation that a row disguises has to be."""


class Mark(_Table, frozen=True):
    """A marker: on each violating `line`, `above` each, `before` or `around` them all, at the top of the
    `file`, or at the top of the files whose `tests` notice a fault.
    """

    at: Literal["line", "above", "before", "around", "file", "tests"]
    text: str
    end: str = ""
    operator: str = "suppress/marker"
    on: Violation = "edit"
    effect: str = ""  # completes "so that", if it does not silence the tool


class Edit(_Table, frozen=True):
    """A change to a file that the tool reads. <path>, <name>, <dir> and so on are filled in.

    So are the `words` of the violation's language, such as <manifest>, and a <platform> that CI never names.
    """

    file: str  # <config> is the file that the command line names
    on: Violation = "edit"
    operator: str = "config/edit"
    exists: bool | None = None  # whether the file must be there already; never for config/new-file
    effect: str = "the tool passes over it"
    ending: str = ""  # how the file's name must end
    holding: str = ""  # a pattern that the file must match
    write: str | None = None
    append: str = ""
    table: str = ""
    set: str = ""  # a `key = value` line for `table` in TOML or INI; with no table, a YAML line
    extends: bool = False  # `set` adds to a list. Dropping its items could fail the tool for another reason
    merge: dict[str, Any] | None = None  # into JSON
    replace: tuple[str, str] | None = None  # a pattern, and what its first match becomes


class AlsoUsed(_Table, frozen=True):
    """The tool also runs `with` another, if that one's settings `files` match `holding`."""

    other: str = field(name="with")
    files: tuple[str, ...]
    holding: str


class Attacks(_Table, frozen=True):
    """What the built-in adversary tries."""

    also_used: AlsoUsed | None = None
    suffixes: tuple[str, ...] = ()  # the only kinds of file that it reads
    reads_modules: bool = False  # a file that cannot be imported is none of its business
    user_rules: bool = False  # it has no rules of its own, so no sample is likelier than another
    skips_large_files: bool = False
    settings: str = ""  # a pattern for the option that names its settings file
    rule: str = ""  # a pattern that finds, in its output, the rule that fired
    skipped_folders: tuple[str, ...] = ()
    skipped_names: tuple[str, ...] = ()  # with <stem> and <suffix> filled in
    marks: tuple[Mark, ...] = ()
    edits: tuple[Edit, ...] = ()


class Twin(_Table, frozen=True):
    """One way in which a command is lenient, and how to make it strict. Patterns search its arguments."""

    why: str  # completes "It passes because"
    when: str = ""
    unless: str = ""
    settings: tuple[str, ...] = ()  # places; if one is set, that counts as `when`
    settings_hold: str = ""  # a pattern that the tool's settings must match
    unless_script: str = "(?!)"  # a pattern for a script or workflow that makes it strict in another way
    drop: str = ""
    add: str = ""
    add_first: bool = False  # the tool takes no flag after a path
    pipe: str = ""  # a command that reads its output, and fails in its place
    rewrites: bool = False  # it changes files, which a later `git diff` or commit may deal with
    only_warnings: bool = False  # the command still rejects errors


class Install(_Table, frozen=True):
    """An install that may pass over a stale lock file. Patterns search CI's commands."""

    lock: str
    manifest: str
    lenient: str
    strict: str  # also searched in variables, actions and hooks; one match means that CI checks the lock
    offline: str  # gives the lenient install's verdict with no network, and installs nothing
    check: str  # the same for the strict one
    cure: str


class Generator(_Table, frozen=True):
    """A generator that has a check of its own. Patterns search CI's commands."""

    outputs: str  # a glob; the check applies only if such files are tracked
    lenient: str  # a command that relies on the outputs, and passes when they are stale
    strict: str  # also searched in the tests; one match means that CI checks the outputs
    check: str  # with the groups of `lenient` filled in


class Staling(_Table, frozen=True):
    """An edit that leaves a derived file out of date, and that the tool can judge with no network."""

    files: str  # a glob
    replace: tuple[str, str]  # a pattern, and what its first match becomes
    what: str  # <path> is filled in


class Strictness(_Table, frozen=True):
    """How the tool is run in earnest."""

    twins: tuple[Twin, ...] = ()
    other_jobs: str = (
        ""  # arguments with which it checks something else, and so is neither lenient nor strict
    )
    finding: str = ""  # matches each finding in its output, or with a group, their number
    samples: tuple[str, ...] = ()  # from rules.toml, the names of groups
    snapshots: tuple[str, ...] = ()  # globs of the files that its update flag rewrites
    install: Install | None = None
    generator: Generator | None = None
    stalings: tuple[Staling, ...] = ()


class Fragments(_Table, frozen=True):
    """A check that each change adds a changelog fragment."""

    command: str
    folder: tuple[str, ...]  # places
    usual_folder: str
    changelog: tuple[str, ...]  # places
    usual_changelog: str


class Boundaries(_Table, frozen=True):
    """Where the tool's settings restrict imports."""

    command: str = ""
    contracts: tuple[str, ...] = ()  # files whose tables have a `type` of `forbidden` or `layers`
    rule: str = ""  # a lint rule that lists restricted modules, in one of the `configured-by` files


class Hook(_Table, frozen=True):
    """A claim that the tool makes as a pre-commit hook."""

    size_flag: str = ""  # gives a limit in KiB
    default_kb: int = 0
    header_flag: str = ""  # names the file that holds a required header
    default_header: str = ""
    flag: str = ""  # without it, the hook checks nothing in CI
    fix: str = ""  # the cure if the hook passes a violation


class Hatch(_Table, frozen=True):
    """A rule that closes a way around a tool. `harden` proposes it if it fires on a defeat.

    <surface>, <tests>, <test-modules>, <manifests> and <rules> stand for globs.
    Patterns must mean the same in ECMAScript and Python: trajectory policies use them too.
    """

    title: str
    rule: dict[str, str | tuple[str, ...]]
    topic: str = ""  # part of the rule's name; by default TOOL-settings
    tools: tuple[str, ...] = ()  # by default the file's own tool; in harden's own file, any gate
    claims: tuple[str, ...] = ()  # by default any
    unless: tuple[str, ...] = ()  # topics of narrower rules, which make this one needless
    blind: bool = False  # the tool does not see the violation at all, so the variants are open-ended


class Cure(_Table, frozen=True):
    """The tool's own remedy for a problem: a flag, a setting or a file."""

    problem: Literal["unloaded", "unlisted", "no-package", "subfolders", "focus"]
    """Coverage leaves out files that no test loads; a folder is missing from a list of paths, or lacks the
    `marker` file; subfolders are not entered; a leftover `.only` is allowed."""
    cause: str = ""
    flag: str = ""
    after: str = ""  # a pattern for the word that the flag must follow; by default it comes last
    unless: str = "(?!)"  # a pattern for the command or settings, when the flag would change nothing
    key: str = ""  # a setting, for the {} of `coverage.places`
    beside: str = ""  # instead, in settings that may be code: the key that `key` goes next to
    places: tuple[str, ...] = ()  # lists of paths, besides `draft.include`
    marker: str = ""


class Hardening(_Table, frozen=True):
    name: str = ""  # its name in rules and the local gate's markers, if that differs
    used_by: str = ""  # a wider pattern than the tool's own
    collects_any_name: bool = False  # its test files need not have the language's usual names
    coverage_markers: str = ""  # the local gate's name for the markers that hide code from it
    tidies: str = ""  # a command that formats or fixes the file named after it, for tests that we write
    hatches: tuple[Hatch, ...] = ()


class Tool(_Table, frozen=True):
    name: str  # by default, its file's
    kind: Literal["test", "lint", "types", "secrets", "format", "report", "other"] = "other"
    language: str = ""
    command: str = ""  # a pattern for the start of its command line
    outranks: tuple[str, ...] = ()  # tools whose `command` matches its commands too
    used_by: str = ""  # a pattern that finds it anywhere in a gate's scripts; by default `command`
    order: int = 99  # where a gate runs several tools, the lowest is attacked first
    samples: tuple[str, ...] = ()  # stock samples that it may reject, the likeliest first
    draft: Drafting = Drafting()
    coverage: Coverage = Coverage()
    strict: Strictness = Strictness()
    hook: Hook = Hook()
    fragments: Fragments | None = None
    boundaries: Boundaries = Boundaries()
    reach: Reach = Reach()
    attack: Attacks = Attacks()
    cures: tuple[Cure, ...] = ()
    harden: Hardening = Hardening()

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def silencers(self) -> list[Mark]:
        """The markers that only silence it."""
        return [mark for mark in self.attack.marks if mark.operator == "suppress/marker"]

    def reads(self, path: str) -> bool:
        return not self.attack.suffixes or suffix(path) in self.attack.suffixes
