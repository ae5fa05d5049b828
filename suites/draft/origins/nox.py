"""The commands of nox's sessions, read from the noxfile without running it."""

import ast
import itertools
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from ...files import Files, as_list, as_table, as_words, join
from ...pipelines.model import Step
from ...shell.programs import installs
from .python_values import Unknown, Values
from .session import THIS_PYTHON, Session, interpreter_obstacle, requirements_in_groups

NOXFILE = "noxfile.py"
MAX_CALLS = 200
MAX_VARIANTS = 20
_SELECTS = {
    **dict.fromkeys(("-s", "-e", "--session", "--sessions"), "sessions"),
    **dict.fromkeys(("-t", "--tag", "--tags"), "tags"),
    **dict.fromkeys(("-p", "-P", "--python", "--pythons", "--force-python", "--force-pythons"), "python"),
    **dict.fromkeys(("-f", "--noxfile"), "file"),
}
_ONLY_PREPARES = {"--install-only", "-l", "--list", "--version"}


class _Ended(Exception):
    """A `return`, or `session.skip()`."""


def nox_steps(files: Files) -> Iterator[Step]:
    if files.is_regular(NOXFILE):
        yield Step("nox", NOXFILE, job="nox")


def nox_sessions(
    arguments: list[str], env: Mapping[str, str], folder: str, files: Files
) -> list[Session] | None:
    """What `nox ARGUMENTS` runs. None if its sessions were not found."""
    own = list(itertools.takewhile("--".__ne__, arguments))
    chosen: dict[str, list[str]] = {}
    values: list[str] = []
    for word in own:
        flag, _, value = word.partition("=") if word.startswith("-") else ("", "", word)
        values = chosen.setdefault(_SELECTS.get(flag, ""), []) if flag else values
        values += filter(None, [value])
    path = join(folder, "".join(chosen.get("file", [])[:1]) or NOXFILE)
    try:
        module = ast.parse(files.text(path))
    except (SyntaxError, ValueError, RecursionError) as error:
        files.problems[path] = str(error)
        return None
    python = "".join(chosen.get("python", [])[:1]) or env.get("NOXFORCEPYTHON") or env.get("NOXPYTHON") or ""
    noxfile = _Noxfile(module, folder, files, {"CI": "true", **env})
    names = chosen.get("sessions") or as_words(env.get("NOXSESSION")) or noxfile.names(chosen.get("tags", []))
    found = [one for name in names for one in noxfile.sessions(name, python, arguments[len(own) + 1 :])]
    return [] if _ONLY_PREPARES & set(own) else found or None


class _Noxfile:
    def __init__(self, module: ast.Module, folder: str, files: Files, env: dict[str, str]) -> None:
        self.functions = {one.name: one for one in module.body if isinstance(one, ast.FunctionDef)}
        self.calls: dict[str, Any] = {
            "nox.project.load_toml": lambda path="pyproject.toml": files.data(join(folder, path)),
            "nox.project.dependency_groups": lambda _, *names: requirements_in_groups(
                files, folder, [*names]
            ),
            **dict.fromkeys(("Path.cwd", "pathlib.Path.cwd", "os.getcwd"), lambda: "{{clone}}"),
            **dict.fromkeys(("os.getenv", "os.environ.get"), env.get),
            "glob.glob": lambda pattern: [_Glob(pattern)],
        }
        known = {"__file__": f"./{NOXFILE}", "os.environ": env, "sys.platform": "linux", "os.name": "posix"}
        self.top = Values(known, self.calls)
        for statement in module.body:
            if isinstance(statement, ast.Assign | ast.AnnAssign):
                _assign(self.top, statement)

    def names(self, tags: list[str]) -> list[str]:
        """The sessions with one of `tags`, or with none given, those that a bare `nox` runs."""
        every = self._by_name()
        if tags:
            return [name for name, one in every.items() if {*tags} & {*as_words(self._option(one, "tags"))}]
        listed = as_words(self.top.names.get("nox.options.sessions"))
        return listed or [name for name, one in every.items() if self._option(one, "default") is not False]

    def sessions(self, name: str, python: str, posargs: list[str]) -> Iterator[Session]:
        """`name` may carry a version and arguments, as in `tests-3.12(django='5')`."""
        stem, version = re.findall(r"^(.*?)(?:-((?:pypy)?[\d.]+t?))?(?:\(.*)?$", name.replace("\n", " "))[0]
        if (function := self._by_name().get(stem)) is None:
            return
        asked = dict(re.findall(r"""(\w+)=["']?([^"',)]*)""", name))
        variants = [
            one for one in self._variants(function) if all(str(one.get(k)) == asked[k] for k in asked)
        ]
        for parameters in variants[:MAX_VARIANTS] or [asked]:
            reader = _SessionReader(self, Session(stem), version or python, posargs)
            yield reader.read(function, parameters)

    def _by_name(self) -> dict[str, ast.FunctionDef]:
        sessions = (one for one in self.functions.values() if _decorators(one, "session") is not None)
        return {str(self._option(one, "name") or one.name): one for one in sessions}

    def _option(self, function: ast.FunctionDef, name: str) -> Any:
        with suppress(Unknown):
            keywords = (one for call in _decorators(function, "session") or () for one in call.keywords)
            return next((self.top.of(one.value) for one in keywords if one.arg == name), None)
        return None

    def _variants(self, function: ast.FunctionDef) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = [{}]
        for call in _decorators(function, "parametrize") or ():
            with suppress(Unknown, ValueError):
                listed, rows = self.top.each(call.args)
                names = as_words(listed)
                some = [
                    dict(zip(names, as_list(r) if names[1:] else [r], strict=True)) for r in as_list(rows)
                ]
                found = [one | more for one in found[:MAX_VARIANTS] for more in some]
        return found


class _Glob(str):
    """A pattern that the noxfile expands. It is left unquoted, for the shell to expand."""


class _SessionReader:
    def __init__(self, noxfile: _Noxfile, session: Session, python: str, posargs: list[str]) -> None:
        self._noxfile, self._session, self._calls = noxfile, session, 0
        self._defaults: dict[str, Any] = {}
        session.obstacle = interpreter_obstacle(python)
        python = python if session.obstacle else THIS_PYTHON
        self._object: dict[str, Any] = {
            "posargs": posargs,
            "python": python,
            "env": session.env,
            "name": session.name,
        }
        self._object |= {"interactive": False, "venv_backend": "virtualenv"}

    def read(self, function: ast.FunctionDef, parameters: dict[str, Any]) -> Session:
        session = self._session
        try:
            self._call(function, [self._object], parameters)
        except Unknown as unknown:
            session.obstacle = (
                f"its session {session.name} depends on {unknown}, which only running nox shows"
            )
            session.commands = [f"nox -s {shlex.quote(session.name)}"]
        for name in [name for name, value in session.env.items() if not isinstance(value, str)]:
            del session.env[name]
        return session

    def _call(self, function: ast.FunctionDef, given: list[Any], named: dict[str, Any]) -> None:
        self._calls += 1
        if self._calls > MAX_CALLS:
            raise Unknown(function)
        parameters = [one.arg for one in function.args.args]
        names = self._noxfile.top.names | dict(zip(parameters, given, strict=False)) | named
        names |= {function.args.vararg.arg: given[len(parameters) :]} if function.args.vararg else {}
        session = next((name for name, value in names.items() if value is self._object), "session")
        values = Values(names, self._noxfile.calls | {f"{session}.create_tmp": lambda: "/tmp"})
        for name, default in zip(reversed(parameters), reversed(function.args.defaults), strict=False):
            if name not in names:
                _assign(values, ast.Assign([ast.Name(name)], default))
        with suppress(_Ended):
            self._block(function.body, values, session)

    def _block(self, statements: list[ast.stmt], values: Values, session: str) -> None:
        for statement in statements:
            match statement:
                case ast.Return():
                    raise _Ended
                case ast.Expr(ast.Call() as call):
                    self._statement(call, values, session)
                case ast.Assign(
                    [target], ast.Call(ast.Attribute(_, "parse_known_args" | "parse_args" as how))
                ):
                    rest = self._object["posargs"]
                    values.assign(target, self._defaults if how == "parse_args" else [self._defaults, rest])
                case ast.Assign() | ast.AnnAssign() | ast.AugAssign() if not _runs(statement, session):
                    _assign(values, statement)
                case ast.With(_, body) | ast.Try(body) if "chdir" not in ast.unparse(statement):
                    self._block(body, values, session)
                case ast.If() | ast.For():
                    self._branch(statement, values, session)
                case _ if _runs(statement, session):
                    raise Unknown(statement)

    def _branch(self, statement: ast.If | ast.For, values: Values, session: str) -> None:
        try:
            decided = values.of(statement.test if isinstance(statement, ast.If) else statement.iter)
        except Unknown as unknown:
            if _runs(statement, session):
                raise
            # Whatever the branch may have changed is unknown from here on.
            for node in ast.walk(statement):
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                    values.assign(node, unknown)
                elif isinstance(node, ast.Attribute) and node.attr in ("append", "extend"):
                    values.names[ast.unparse(node.value)] = unknown
            return
        if isinstance(statement, ast.If):
            self._block(statement.body if decided else statement.orelse, values, session)
            return
        for item in list(decided) if isinstance(decided, dict) else list(as_list(decided)):
            values.assign(statement.target, item)
            self._block(statement.body, values, session)

    def _statement(self, call: ast.Call, values: Values, session: str) -> None:
        holder, _, method = ast.unparse(call.func).rpartition(".")
        named = {one.arg or "": one.value for one in call.keywords}
        if not holder and method in self._noxfile.functions and _runs(call, session):
            given = {name: values.of(value) for name, value in named.items()}
            self._call(self._noxfile.functions[method], list(values.each(call.args)), given)
        elif holder == session and method in ("run", "run_install", "run_always", "install", "chdir", "cd"):
            env = as_table(values.of(named["env"])) if "env" in named else {}
            self._command(method, list(values.each(call.args)), env, call)
        elif holder == session and method == "skip":
            raise _Ended
        elif method == "add_argument":
            with suppress(Unknown, IndexError):
                name = str(list(values.each(call.args))[-1]).lstrip("-").replace("-", "_")
                self._defaults[name] = values.of(named["default"]) if "default" in named else None
        elif method in ("append", "extend"):
            _assign(values, ast.Assign([ast.Name("_")], call))
            if isinstance(values.names["_"], Unknown):
                values.names[holder] = values.names["_"]
        elif method == "notify":
            raise Unknown(call)

    def _command(self, method: str, words: list[Any], env: dict[str, Any], call: ast.Call) -> None:
        session = self._session
        if not all(isinstance(word, str) for word in words) or len(session.commands) > MAX_CALLS:
            raise Unknown(call)
        start = {"install": ["pip", "install"], "chdir": ["cd"], "cd": ["cd"]}.get(method, [])
        command = " ".join(word if isinstance(word, _Glob) else shlex.quote(word) for word in start + words)
        if not installs(command):
            settings = [
                f"{name}={shlex.quote(value)}" for name, value in env.items() if isinstance(value, str)
            ]
            session.commands.append(" ".join([*settings, command]))
        elif session.commands and any(re.search(r"^(?:-e *)?\.", word) for word in words):
            session.obstacle = "it installs the project only after it has run commands on another version"
        else:
            session.installs.append(command)


def _assign(values: Values, statement: ast.Assign | ast.AnnAssign | ast.AugAssign) -> None:
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    node = statement.value or ast.Constant(None)
    if isinstance(statement, ast.AugAssign):
        node = ast.BinOp(statement.target, statement.op, node)
    try:
        value = values.of(node)
    except Unknown as unknown:
        value = unknown
    for target in targets:
        with suppress(Unknown):
            values.assign(target, value)


def _runs(node: ast.AST, session: str) -> bool:
    """Whether it runs or installs something, or hands the session to a function that may."""
    pattern = rf"\b{session}\.(?:run|install)|(?<![.\w])\w+\({session}[,)]|={session}[,)]"
    return bool(re.search(pattern, ast.unparse(node)))


def _decorators(function: ast.FunctionDef, name: str) -> list[ast.Call] | None:
    """The calls of the decorator `nox.NAME`. None if the function lacks it."""
    found = [one for one in function.decorator_list if re.match(rf"(?:\w+\.)?{name}\b", ast.unparse(one))]
    return [one for one in found if isinstance(one, ast.Call)] if found else None
