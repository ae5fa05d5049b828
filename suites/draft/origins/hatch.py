"""The commands behind `hatch run` and `hatch test`. Hatch itself would need a network to install them."""

import itertools
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ...files import Files, as_list, as_table, as_text, as_words
from ...shell.syntax import tokens
from .session import MOST_COMMANDS, Session, changes_the_shell, interpreter_obstacle, requirements_in_groups

_DEEPEST = 8
_MOST_ROWS = 256
_FIELD = re.compile(r"\{\{|\}\}|\{((?:[^{}]|\{[^{}]*\})*)\}")
_ONLY_PREPARES = re.compile(r"env (?:create|prune|remove|show|find)|python |dep |config |version$|--version")
_TESTS = "hatch-test"
_TESTS_BY_DEFAULT: dict[str, Any] = {
    "dependencies": ["coverage[toml]", "pytest"]
    + [f"pytest-{plugin}" for plugin in ("mock", "randomly", "rerunfailures", "xdist")],
    "default-args": ["tests"],
    "scripts": {
        "run": "pytest{env:HATCH_TEST_ARGS:} {args}",
        # Hatch turns on `parallel` in a copy of the settings, which `-p` does here.
        "run-cov": "coverage run -p -m pytest{env:HATCH_TEST_ARGS:} {args}",
        "cov-combine": "coverage combine",
        "cov-report": "coverage report",
    },
}
_TEST_SWITCHES = re.compile(r"-[acpr]+|--(?:all|cover(?:-quiet|-xml)?|parallel|randomize)")
_TEST_OPTIONS = re.compile(r"-(?:py|i|x)|--(?:python|include|exclude|retries|retry-delay|cover-xml-output)")


class _Unreadable(Exception):
    """The text says what only Hatch itself could work out."""


def hatch_sessions(
    arguments: list[str], env: Mapping[str, str], folder: str, files: Files
) -> list[Session] | None:
    """What `hatch ARGUMENTS` runs. None for a command of Hatch's own, such as `fmt`."""
    name, words = env.get("HATCH_ENV", "default"), list(arguments)
    while words[1:] and words[0].startswith("-"):
        flag, _, value = words.pop(0).partition("=")
        name = (value or words.pop(0)) if flag in ("-e", "--env") else name
    if _ONLY_PREPARES.match(" ".join(words)):
        return []
    if words[:1] == ["test"]:
        return _tests(words[1:], _Environment(_TESTS, env, folder, files))
    chosen = list(itertools.takewhile(lambda word: word[:1] in ("+", "-"), words[1:]))
    if words[:1] != ["run"] or not (words := words[1 + len(chosen) :]):
        return None
    prefix, _, program = words[0].rpartition(":")
    environment = _Environment(prefix or name, env, folder, files)
    environment.choose(word[1:] for word in chosen if word.startswith("+"))
    environment.leave_out(word[1:] for word in chosen if word.startswith("-"))
    return environment.sessions([_as_typed([program, *words[1:]])])


def _as_typed(words: Sequence[str]) -> str:
    """A glob stays bare, since the step's shell would have expanded it."""
    return " ".join(word if re.fullmatch(r"[\w./*-]+", word) else shlex.quote(word) for word in words)


def _alone(command: str) -> str:
    """Hatch gives each command a shell of its own, and ignores the failure of one that starts with `-`."""
    if command.startswith("- "):
        return f"{_alone(command[2:].strip())} || true"
    is_plain = not (changes_the_shell(command) or any(t.is_operator for t in tokens(command)))
    if re.search(r"[;\n#]", command):
        return f"sh -c {shlex.quote(command)}"
    return command if is_plain else f"({command})"


def _tests(arguments: list[str], environment: "_Environment") -> list[Session]:
    own: dict[str, str] = {}
    passed_on, words = list[str](), iter(arguments)
    for word in words:
        flag, _, value = word.partition("=")
        if word == "--":
            passed_on += words
        elif _TEST_OPTIONS.fullmatch(flag):
            own[flag] = value = value or next(words, "")
            environment.choose([f"py={value}"] if flag in ("-py", "--python") else [])
            environment.choose([value] if flag in ("-i", "--include") else [])
            environment.leave_out([value] if flag in ("-x", "--exclude") else [])
        elif _TEST_SWITCHES.fullmatch(word):
            own |= dict.fromkeys([word] if word[1] == "-" else (f"-{one}" for one in word[1:]), "")
        else:
            passed_on.append(word)
    settings = environment.settings
    flags = as_words(settings.get("extra-args"))
    flags += [] if settings.get("randomize", own.keys() & {"-r", "--randomize"}) else ["-p", "no:randomly"]
    flags += ["-n", "logical"] if settings.get("parallel", own.keys() & {"-p", "--parallel"}) else []
    flags += ["--reruns", str(count)] if (count := settings.get("retries", own.get("--retries"))) else []
    environment.known["HATCH_TEST_ARGS"] = f" {shlex.join(flags)}".rstrip()
    tests = _as_typed(passed_on or as_words(settings.get("default-args")))
    if not own.keys() & {"-c", "--cover", "--cover-quiet", "--cover-xml"}:
        return environment.sessions([f"run {tests}"])
    return environment.sessions(
        [f"run-cov {tests}", "cov-combine", "cov-report"][: 3 - ("--cover-quiet" in own)]
    )


def _selected(selections: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    for key, _, values in (one.partition("=") for one in selections):
        yield "python" if key == "py" else key, values.split(",") if values else []


class _Environment:
    def __init__(self, name: str, env: Mapping[str, str], folder: str, files: Files) -> None:
        self._folder, self._files = folder, files
        self._tables = self._table("envs")
        # A row of a matrix is named after its environment, as in `test.py3.12`.
        self._name, _, self._row = (name, "", "") if name in self._tables else name.partition(".")
        self.settings = self._inherited(self._name, _DEEPEST)
        self.known = dict(env)
        """The variables that `{env:NAME}` finds."""
        self._chosen: dict[str, list[str]] = {}
        self._left_out: dict[str, list[str]] = {}
        self._matrix: dict[str, str] = {}

    def choose(self, selections: Iterable[str]) -> None:
        """Narrow the matrix, by selections such as `py=3.12`."""
        self._chosen |= {key: values for key, values in _selected(selections) if values}

    def leave_out(self, selections: Iterable[str]) -> None:
        """A selection with no value leaves out every row that has its variable."""
        self._left_out |= dict(_selected(selections))

    def sessions(self, calls: Sequence[str]) -> list[Session]:
        """One for each row of the matrix that differs from the others."""
        found: list[Session] = []
        for row in itertools.filterfalse(self._is_left_out, itertools.islice(self._rows(), _MOST_ROWS)):
            self._matrix = row
            if (session := self._session(calls)) not in found:
                found.append(session)
        return found

    def _is_left_out(self, row: Mapping[str, str]) -> bool:
        return any(not values or row[key] in values for key, values in self._left_out.items() if key in row)

    def _rows(self) -> Iterator[dict[str, str]]:
        named = {self._row.removeprefix("py"), *self._row.removeprefix("py").split("-")}
        for table in as_list(as_table(self._tables.get(self._name)).get("matrix")) or [{}]:
            listed = {key: as_words(values) for key, values in as_table(table).items()}
            listed = {
                key: [one for one in values if one in named] or values for key, values in listed.items()
            }
            choices = {key: values for key, values in (listed | self._chosen).items() if values}
            yield from (dict(zip(choices, row, strict=True)) for row in itertools.product(*choices.values()))

    def _session(self, calls: Sequence[str]) -> Session:
        session = Session(self._name)
        try:
            if self._name not in (*self._tables, "default", _TESTS):
                raise _Unreadable("no environment has that name")
            if re.search("scripts|env-vars", str(self.settings.get("overrides"))):
                raise _Unreadable("`overrides` changes its scripts or variables")
            variables = as_table(self.settings.get("env-vars"))
            session.env = {name: self._filled(as_text(value)) for name, value in variables.items()}
            self.known |= session.env
            commands = [command for call in calls for command in self._commands(call)]
            session.commands = [_alone(command) for command in commands if command]
            session.installs = self._installs()
            session.obstacle = interpreter_obstacle(self._row or self._matrix.get("python", ""))
        except _Unreadable as error:
            session.commands = [f"hatch run {self._name}:{calls[0]}"]
            session.obstacle = f"its session `{self._name}` cannot be read: {error}"
        return session

    def _table(self, key: str) -> dict[str, Any]:
        places = (f"pyproject.toml tool hatch {key}", f"hatch.toml {key}")
        first, second = (as_table(self._files.setting(self._folder, place)) for place in places)
        return second or first

    def _inherited(self, name: str, depth: int) -> dict[str, Any]:
        own = as_table(self._tables.get(name))
        template = name if own.get("detached") else as_text(own.get("template", "default"))
        if name == _TESTS:
            base = _TESTS_BY_DEFAULT
        else:
            base = self._inherited(template, depth - 1) if template != name and depth else {}
        scripts = as_table(base.get("scripts")) | as_table(own.get("scripts"))
        return base | own | {"scripts": scripts}

    def _commands(self, call: str) -> list[str]:
        program, _, arguments = call.partition(" ")
        if program not in (scripts := self._table("scripts") | self.settings["scripts"]):
            return [self._filled(call)]
        lines = list(itertools.islice(_lines(program, scripts, ()), MOST_COMMANDS + 1))
        if len(lines) > MOST_COMMANDS:
            raise _Unreadable(f"`{program}` has over {MOST_COMMANDS} commands")
        return [self._filled(line, arguments).strip() for line in lines]

    def _filled(self, text: str, arguments: str = "") -> str:
        def value(found: re.Match[str]) -> str:
            if found[1] is None:
                return found[0][0]
            field, _, rest = found[1].partition(":")
            key, has_default, default = rest.partition(":")
            values = {"env": self.known, "matrix": self._matrix}.get(field)
            if field == "args":
                return arguments or self._filled(rest)
            if values is not None and (key in values or has_default):
                return values[key] if key in values else self._filled(default)
            fixed = {"root": "{{clone}}", "/": "/", ";": ":", "env_name": self._name, "verbosity": ""}
            if field not in fixed or (field == "root" and rest not in ("", "real")):
                raise _Unreadable(f"it needs `{found[0]}`")
            return fixed[field] + (f"/{self._folder}" if field == "root" and self._folder != "." else "")

        return _FIELD.sub(value, text)

    def _installs(self) -> list[str]:
        settings = self.settings
        listed = [
            as_text(one) for key in ("", "extra-") for one in as_list(settings.get(f"{key}dependencies"))
        ]
        wanted = [self._filled(one) for one in listed if one]
        wanted += requirements_in_groups(
            self._files, self._folder, as_words(settings.get("dependency-groups"))
        )
        features = as_words(settings.get("features"))
        skips = settings.get("skip-install", settings.get("detached")) and not features
        project = [] if skips else ["-e", f".[{','.join(features)}]" if features else "."]
        return [shlex.join(["pip", "install", *words]) for words in (wanted, project) if words]


def _lines(name: str, scripts: Mapping[str, Any], callers: tuple[str, ...]) -> Iterator[str]:
    """A script's commands. A call of another script becomes that one's, each with the call's arguments."""
    if name in callers or len(callers) > _DEEPEST:
        raise _Unreadable(f"the script `{name}` calls itself, or lies too deep")
    for line in filter(None, map(as_text, as_list(scripts[name]))):
        program, space, arguments = line.partition(" ")
        if program in scripts:
            yield from (one + space + arguments for one in _lines(program, scripts, (*callers, name)))
        else:
            yield line
