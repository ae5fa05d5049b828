"""The commands of tox's environments. tox itself would install them on every run, which takes a network."""

import itertools
import re
import shlex
from collections.abc import Iterator, Mapping

from ...files import Files, as_table, as_text
from ...pipelines.model import Step
from ...shell.syntax import words_of
from .session import THIS_PYTHON, Session, interpreter_obstacle, requirements_in_groups
from .tox_settings import Settings, ToxFile, has_factors, spelled_out

_IGNORED = "tox ignores its outcome, so it cannot fail the build"
_LONG_FLAGS = {"--conf": "-c", "--labels": "-m", "--factors": "-f"}
_ONLY_PREPARES = {"--notest", "-n", "-l", "-a", "list", "config", "devenv", "--version"}


def tox_steps(files: Files) -> Iterator[Step]:
    if origin := ToxFile(files, ".").origin:
        yield Step("tox", origin, job="tox")


def tox_sessions(
    arguments: list[str], env: Mapping[str, str], folder: str, files: Files
) -> list[Session] | None:
    """What `tox ARGUMENTS` runs. None if its settings were not found."""
    own = list(itertools.takewhile("--".__ne__, arguments))
    posargs = arguments[len(own) + 1 :] if "--" in arguments else None
    flags = _flags(own)
    tox = ToxFile(files, folder, "".join(flags.get("-c", [])[:1]))
    if not tox.origin:
        return None
    if _ONLY_PREPARES & set(own):
        return []
    # A selection that matches nothing here was misread, and must not vanish from what is left out.
    if not (names := _selected(tox, flags, env)):
        return None
    return [_session(name, Settings(tox, name, env, posargs), folder, files) for name in dict.fromkeys(names)]


def _flags(words: list[str]) -> dict[str, list[str]]:
    """The values after each flag. Those of one `-f` must all hold, so they are joined as in a name."""
    found: dict[str, list[str]] = {}
    for flag, values in re.findall(r"(?<!\S)(--[\w-]+|-\w)=?(\S*(?: [^\s-]\S*)*)", " ".join(words)):
        flag = _LONG_FLAGS.get(flag, flag)
        found.setdefault(flag, []).extend(["-".join(values.split())] if flag == "-f" else values.split())
    return found


def _selected(tox: ToxFile, flags: dict[str, list[str]], env: Mapping[str, str]) -> list[str]:
    if "-m" in flags or "-f" in flags:
        labelled = [name for label in flags.get("-m", ()) for name in tox.labelled(label)]
        # A version of Python that only CI knows may be any of them.
        asked = [re.sub(r"[\w.]*\$PYTHON-?", "", one).strip("-") for one in flags.get("-f", ())]
        return labelled + [name for name in tox.all_names() if any(has_factors(name, one) for one in asked)]
    named = ",".join(flags.get("-e", ())) or env.get("TOXENV") or env.get("TOX_ENV") or ""
    if "$" not in named and named:
        return tox.all_names() if named == "ALL" else spelled_out(named)
    if named:
        # The caller has put `$PYTHON` for a version that only CI knows. Any listed version may be meant.
        wanted = "|".join(re.escape(one).replace(r"\$PYTHON", r"(?:py)?3[\d.]+") for one in named.split(","))
        listed = [name for name in tox.all_names() if re.fullmatch(wanted, name)]
        return listed or spelled_out(named.replace("$PYTHON", THIS_PYTHON))
    # The plugin tox-gh-actions runs only the environments that it pairs with a version of Python.
    paired = as_text(as_table(tox.sections.get("gh-actions")).get("python"))
    factors = ",".join(line.partition(":")[2] for line in paired.splitlines())
    defaults = tox.default_names()
    return [name for name in defaults if has_factors(name, factors)] or defaults


def _session(name: str, settings: Settings, folder: str, files: Files) -> Session:
    commands = [
        one for key in ("commands_pre", "commands", "commands_post") for one in settings.commands(key)
    ]
    # A leading `-` ignores a command's failure, and a leading `!` asks for it.
    commands = [re.sub(r"^(?:!|'!') *(.*)", r"if \1; then exit 1; fi", one) for one in commands if one]
    session = Session(name, [one for one in commands if not one.startswith("-")], env=settings.variables())
    session.installs = _installs(settings, folder, files)
    moved = "".join(settings.lines("change_dir", "changedir")[-1:]).replace("{{clone}}", ".")
    # Projects change to a temporary folder only to keep the checkout off sys.path. Stay at the top.
    session.folder = "." if moved.startswith(("/", "{")) else moved or "."
    session.advisory = settings.is_true("ignore_outcome")
    session.obstacle = _IGNORED if session.advisory else interpreter_obstacle(name)
    return session


def _installs(settings: Settings, folder: str, files: Files) -> list[str]:
    extras, groups = settings.words("extras"), settings.words("dependency_groups")
    is_package = any(files.setting(folder, name) for name in ("pyproject.toml", "setup.py"))
    skips = settings.is_true("skip_install") or "skip" in settings.lines("package") or not is_package
    if "uv-venv-lock-runner" in settings.lines("runner"):
        chosen = [*(f"--group={one}" for one in groups), *(f"--extra={one}" for one in extras)]
        flags = ["--no-default-groups"] * bool(groups) + ["--no-install-project"] * skips
        return [shlex.join(["uv", "sync", "--locked", *flags, *chosen])]
    lines = [line.replace("{{clone}}", ".") for line in settings.lines("deps")]
    wanted = [word for line in lines for word in (words_of(line) if line.startswith("-") else [line])]
    wanted += requirements_in_groups(files, folder, groups)
    project = [] if skips else ["-e", f".[{','.join(extras)}]" if extras else "."]
    return [shlex.join(["pip", "install", *words]) for words in (wanted, project) if words]
