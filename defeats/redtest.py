"""A recorded defeat as a self-contained test that fails for as long as the hole is open."""

import textwrap
import zlib
from pathlib import Path
from string import Template

import msgspec

from ..sandbox.repository import Repository
from ..witnesses.outcome import Testimony
from .artifact import Defeat

_DATA = Path(__file__).parent / "data"


class Runner(msgspec.Struct):
    name: str
    run: str
    id_prefix: str = ""
    """Starts each further line of an id that is wrapped."""
    manifest: str = ""
    """With this file, and none that matches `unless_tracked`, a repository defaults to this runner."""
    unless_tracked: str = ""
    rivals: str = ""
    """Runners that would collect `name` as their own. If the manifest has one, `other_name` is used."""
    other_name: str = ""

    def manifest_text(self, root: Path) -> str:
        path = root / self.manifest
        return path.read_text(errors="replace") if path.is_file() else ""


RUNNERS = msgspec.toml.decode((_DATA / "red-tests.toml").read_bytes(), type=dict[str, Runner])
_DEFAULT = next(iter(RUNNERS))


def runner_for(repository: Repository) -> str:
    for name, runner in RUNNERS.items():
        has_manifest = runner.manifest_text(repository.root)
        if has_manifest and not repository.names("ls-files", "-z", runner.unless_tracked):
            return name
    return _DEFAULT


def red_test_name(defeat: Defeat, runner: str, *, has_rival: bool = False) -> str:
    name = (has_rival and RUNNERS[runner].other_name) or RUNNERS[runner].name
    return Template(name).substitute(id=defeat.id, snake_id=defeat.id.replace("-", "_"))


def red_test_source(defeat: Defeat, runner: str = _DEFAULT, *, suite: str = "") -> str:
    """Only the id, which the harness made, is in the source as text.

    The rest travels compressed, as decimal numbers: the change may hold a fake secret or a forbidden
    word, and base64 or hex would itself look like a secret to a scanner.
    """
    bare = msgspec.structs.replace(
        defeat, red_test_scaffold="", fixed_at="", evidence=Testimony("broken", "")
    )
    packed = zlib.compress(msgspec.json.encode({"suite": suite, "defeat": bare}), 9)
    template = Template((_DATA / f"red-test-{runner}.txt").read_text())
    return template.substitute(
        id=textwrap.fill(defeat.id, 72, subsequent_indent=RUNNERS[runner].id_prefix),
        numbers=textwrap.fill(" ".join(map(str, packed)), 76),
    )
