"""A recorded defeat as a self-contained test that fails for as long as the hole is open."""

import textwrap
import zlib
from pathlib import Path
from string import Template

import msgspec

from ..witnesses.outcome import Testimony
from .artifact import Defeat

RUNNERS = ("pytest", "node")


def red_test_name(defeat: Defeat, runner: str, *, avoid_jest: bool = False) -> str:
    """`node --test` finds both spellings; Jest and Vitest would try to run `.test.mjs` as their own."""
    if runner == "pytest":
        return f"test_{defeat.id.replace('-', '_')}.py"
    return f"{defeat.id}{'_' if avoid_jest else '.'}test.mjs"


def red_test_source(defeat: Defeat, runner: str, *, suite: str = "") -> str:
    """Only the id, which the harness made, is in the source as text.

    The rest travels compressed, as decimal numbers: the change may hold a fake secret or a forbidden
    word, and base64 or hex would itself look like a secret to a scanner.
    """
    bare = msgspec.structs.replace(
        defeat, red_test_scaffold="", fixed_at="", evidence=Testimony("broken", "")
    )
    packed = zlib.compress(msgspec.json.encode({"suite": suite, "defeat": bare}), 9)
    template = Template((Path(__file__).parent / f"data/red-test-{runner}.txt").read_text())
    prefix = "" if runner == "pytest" else "// "
    return template.substitute(
        id=textwrap.fill(defeat.id, 72, subsequent_indent=prefix),
        numbers=textwrap.fill(" ".join(map(str, packed)), 76),
    )
