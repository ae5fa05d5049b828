"""`init --install`: running the install commands in a clone of HEAD, confined, but with a network."""

import fcntl
import hashlib
import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ....sandbox.online import Access, open_online
from ....sandbox.pristine import make_pristine
from ....sandbox.process import MIB, Backend, Job, Limits, Loan, Result, Site
from ....sandbox.repository import Repository
from ....sandbox.scratch import remove_tree, scratch_folder
from ....sandbox.toolchains import find_exposure
from ....suites.colours import without_colours
from ....suites.draft.origins.hook_packages import PackagedHook, packaged_hooks
from ....suites.errors import UserError
from ....suites.files import Files
from ....suites.model import Environment
from ....witnesses.installed import Made, Store
from ....witnesses.lab import checked
from .progress import Progress

COMMAND_SECONDS = 1800.0
_LIMITS = Limits(memory=8192 * MIB, file=8192 * MIB, disk=16384 * MIB, inodes=2_000_000)
_DATA = Path(__file__).parent / "data"
_LISTS_PACKAGES = re.compile(
    r"(?:^|/)(?:pyproject\.toml|setup\.\w+|package\.json|Pipfile|\.pre-commit-config\.yaml|[^/]*\.lock"
    r"|[^/]*-lock\.\w+)$|(?:requirements|constraints).*\.txt$"
)
# Only what an installer itself writes is kept. Build output would go stale under a candidate's changes.
_KEPT = re.compile(r"node_modules|\.pnp\..*|.*\.egg-info|.*version_*\.py|.*\.so")
# npm ends with these lines, which would push the cause out of the few that are shown.
_SAID_AFTER_ANY_FAILURE = re.compile(
    r"^npm (?:error|ERR!)(?: 404)?(?: +(?:A complete log|Note that you can|tarball, folder).*)? *(?:\n|\Z)",
    re.M,
)
_PIP_WITH_DATES = "pip>=26"
_NO_PACKAGE = "the hooks could not be cloned, and no package is known to hold this one"


@dataclass(frozen=True)
class Failed:
    environment: str
    command: str
    output: str


async def install(
    repository: Repository,
    files: Files,
    environments: Sequence[Environment],
    variables: Mapping[str, str],
    progress: Progress,
    *,
    unsafe: bool,
) -> list[Failed]:
    """Installs each environment that is not there already. One that fails does not stop the others."""
    store, digest = Store(repository.root), _digest(files)
    stale = [
        one
        for one in environments
        if not store.holds(one) or store.record.environments[one.name].digest != digest
    ]
    if not stale:
        progress.say(
            f"The tools are installed already, in {store.folder}" if environments else "Nothing to install"
        )
        return []
    progress.say(f"Installing in {store.folder}. Only these commands get a network:")
    for environment in stale:
        for at, command in enumerate(environment.run):
            progress.say(
                f"  {'' if at else environment.name:<{max(len(one.name) for one in stale)}}  {command}"
            )
    with ExitStack() as stack:
        _lock(store, stack)
        scratch, clone = stack.enter_context(scratch_folder()), store.folder / "clone"
        for folder in (clone, store.tools / "_cache"):
            remove_tree(folder)
            stack.callback(remove_tree, folder)
        await make_pristine(repository, clone, commit=repository.resolve("auto"), lent=())
        access, exposure = Access.of_this_user(), find_exposure(repository.root, [])
        backend = await open_online(exposure, _LIMITS, scratch, access, unsafe=unsafe)
        home = _home(scratch, access)
        # The clone appears at the checkout's path, as a candidate's tree will, so links into it hold there.
        loans = [Loan(folder, folder, private=True) for folder in (store.tools, home)]
        env = {"LANG": "C.UTF-8", **exposure.env, "HOME": str(home), **variables}
        installer = _Installer(backend, Site(clone, repository.root, loans), store, env, progress)
        for environment in stale:
            shared = [one for one in environments if one.kind in ("programs", "node")]
            store.record.environments.pop(environment.name, None)
            store.save()
            made = await installer.make(environment, shared, files, access)
            made.digest = (
                "" if any(one.environment == environment.name for one in installer.failed) else digest
            )
            store.record.environments[environment.name] = made
        _keep_files(clone, files, store)
        if not backend.mounts:
            _aim_links(store, clone, repository.root)
        store.save()
    return installer.failed


class _Installer:
    def __init__(
        self, backend: Backend, site: Site, store: Store, env: dict[str, str], progress: Progress
    ) -> None:
        self._backend, self._site, self._store, self._base, self._progress = (
            backend,
            site,
            store,
            env,
            progress,
        )
        self._env: dict[str, str] = {}
        self._has_uv = False
        self.failed: list[Failed] = []

    async def make(
        self, environment: Environment, shared: Sequence[Environment], files: Files, access: Access
    ) -> Made:
        store, made = self._store, Made(environment.run, "", before=environment.before)
        folder = store.tools / environment.name
        path = [folder / "bin", folder / "tool-bin", *map(store.programs, shared), self._base["PATH"]]
        self._env = {**access.variables, **self._base} | store.variables("installing", environment)
        self._env |= {
            "PATH": os.pathsep.join(map(str, path)),
            "FOLDER": str(folder),
            "WHEELS": str(store.wheels(environment)),
        }
        self._has_uv = any("install uv" in command for one in shared for command in one.run)
        needs_pip = any(re.search(r"(?:^|[&|] )(?:pip|pipenv) ", one) for one in environment.run)
        # A folder of programs gets a Python only to install them with: the machine's own comes first on PATH.
        start = f'python3 -m venv {"" if needs_pip else "--without-pip "}"$FOLDER"'
        start = 'mkdir "$FOLDER"' if environment.kind == "node" else start
        start += f' && "$FOLDER/bin/pip" install "{_PIP_WITH_DATES}"' * bool(environment.before and needs_pip)
        with self._progress.doing(f"install {environment.name}") as task:
            result = await self._run(f'rm -rf "$FOLDER"; mkdir -p "$WHEELS"; {start}')
            is_whole = self._check(environment, start, result)
            self._env |= store.variables("environment", environment) if environment.kind != "node" else {}
            if environment.before:
                self._env |= access.dated_variables | store.variables("dated", environment)
            for command in environment.run if is_whole else ():
                if environment.kind == "hooks" and command.endswith("install-hooks"):
                    made.left_out = await self._hooks(command, files)
                else:
                    is_whole &= self._check(environment, command, await self._run(command))
            if environment.kind == "python":
                await self._link_projects(environment)
            task.outcome = "done" if is_whole else "FAILED"
        return made

    async def _link_projects(self, environment: Environment) -> None:
        """Gates must import the candidate's code, so a copy of the project gives way to a link."""
        found = await self._run("python -I -", stdin=(_DATA / "copied_projects.py").read_bytes())
        for path in os.fsdecode(found.stdout).splitlines():
            command = f"python -m ensurepip && python -m pip install --no-deps -e {shlex.quote(path)}"
            self._progress.say(f"  {command}")
            self._check(environment, command, await self._run(command))

    async def _hooks(self, command: str, files: Files) -> dict[str, str]:
        """Installs the hooks, and the program that starts them. Returns why some are left out."""
        starter = '#!/bin/sh\nhere=$(dirname "$0")/..\nexec "$here/bin/python" -I "$here/run_hooks.py" "$@"\n'
        await self._run('cat > "$FOLDER/run_hooks.py"', stdin=(_DATA / "run_hooks.py").read_bytes())
        place = 'mkdir "$FOLDER/runner"; cd "$FOLDER/runner"; tee prek > pre-commit; chmod +x *'
        await self._run(place, stdin=starter.encode())
        if (await self._run(f'PRE_COMMIT_HOME="$FOLDER/cloned" {command}')).passed:
            return {}
        self._progress.say(
            "The hooks could not all be installed from their repositories. Using their packages:"
        )
        table: dict[str, object] = {}
        left_out: dict[str, str] = {}
        folders: dict[tuple[str, ...], str | None] = {}
        for hook in packaged_hooks(files):
            wanted = (hook.index, *hook.packages)
            if wanted not in folders:
                folders[wanted] = await self._packages(hook, f"packages/{len(folders)}") if hook.index else ""
            is_there = hook.definition is not None and folders[wanted] is not None
            entry = {"definition": hook.definition, "programs": folders[wanted]}
            table[" ".join([hook.repo, hook.rev, hook.id])] = entry if is_there else None
            if not is_there:
                failure = f"{' '.join(hook.packages)} could not be installed"
                left_out[hook.id] = _NO_PACKAGE if hook.definition is None else failure
        await self._run(
            'rm -rf "$FOLDER/cloned"; cat > "$FOLDER/hooks.json"', stdin=json.dumps(table).encode()
        )
        return left_out

    async def _packages(self, hook: PackagedHook, folder: str) -> str | None:
        """The folder that then holds their programs. As in pre-commit, no hook sees another's packages."""
        wanted, place = shlex.join(hook.packages), f'"$FOLDER/{folder}"'
        self._progress.say(f"  {'npm' if hook.index == 'npm' else 'pip'} install {wanted}" if wanted else "")
        if hook.index == "npm":
            script = f"npm install --global --prefix {place} {wanted}" if wanted else "true"
        else:
            script = f"python -m venv --without-pip {place}"
            # uv is much faster, but does not read pip's settings, so it is only for teams that use it.
            python = f"--python {place}/bin/python"
            installer = f"uv pip install {python}" if self._has_uv else f"pip {python} install"
            script += f" && {installer} {wanted}" if wanted else ""
        return f"{folder}/bin" if (await self._run(script)).passed else None

    async def _run(self, script: str, stdin: bytes = b"") -> Result:
        job = Job(["sh", "-ec", script], COMMAND_SECONDS, env=self._env, stdin=stdin)
        return checked(await self._backend.run(self._site, job))

    def _check(self, environment: Environment, command: str, result: Result) -> bool:
        if not result.passed:
            # An index's address may hold a password, and this text is printed.
            output = re.sub(r"(?<=://)[^/\s@]+@", "", without_colours(result.tail()) or result.summary)
            output = _SAID_AFTER_ANY_FAILURE.sub("", output).strip()
            self.failed.append(Failed(environment.name, command, output))
        return result.passed


def _digest(files: Files) -> str:
    listed = [(path, files.text(path)) for path in files.paths if _LISTS_PACKAGES.search(path)]
    return hashlib.sha256(json.dumps(listed).encode()).hexdigest()[:16]


def _lock(store: Store, stack: ExitStack) -> None:
    try:
        store.tools.mkdir(parents=True, exist_ok=True)
        fcntl.flock(stack.enter_context((store.folder / "lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise UserError("another `init --install` is at work on this checkout. Wait for it.") from None
    except OSError as error:
        raise UserError(f"cannot write in {store.folder}: {error.strerror}. Set XDG_CACHE_HOME.") from None


def _home(scratch: Path, access: Access) -> Path:
    home = scratch / "home"
    for name, text in access.files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    return home


def _keep_files(clone: Path, files: Files, store: Store) -> None:
    store.record.files = [path for path in store.record.files if not files.is_regular(path)]
    for path in list(_written(clone, files)):
        (store.files / path).parent.mkdir(parents=True, exist_ok=True)
        remove_tree(store.files / path)
        shutil.move(clone / path, store.files / path)
        store.record.files = sorted({*store.record.files, path})


def _written(clone: Path, files: Files, folder: str = "") -> Iterator[str]:
    """What installers left in the clone's tracked folders. No link is followed or kept."""
    for entry in list(os.scandir(clone / folder)):
        path = folder + entry.name
        if entry.is_symlink() or files.is_regular(path):
            continue
        if path in files.folders:
            yield from _written(clone, files, f"{path}/") if entry.is_dir() else ()
        elif _KEPT.fullmatch(entry.name) or ".yarn" in path.split("/"):
            yield path


def _aim_links(store: Store, clone: Path, checkout: Path) -> None:
    """With no sandbox the clone kept its own path, which the editable installs have noted."""
    for pattern in ("*.pth", "__editable__*.py"):
        for file in store.tools.glob(f"*/lib/python*/site-packages/{pattern}"):
            file.write_bytes(file.read_bytes().replace(bytes(clone), bytes(checkout)))
