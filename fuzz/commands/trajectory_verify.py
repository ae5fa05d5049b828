"""`gate-fuzzing trajectory verify`."""

import json
import re
from pathlib import Path

import click
import msgspec

from ...suites.errors import UserError
from ...suites.gates.trajectory import evidence, policy, store
from ...suites.gates.trajectory.verify import Verification, verify
from ..safetext import one_line, print_json

_PATH = click.Path(path_type=Path)


@click.command("verify")
@click.option(
    "--anchor", metavar="FILE|COUNT:HASH", help="Where the chain must reach. Default: the file beside it."
)
@click.option("--anchor-dir", type=_PATH, help="The folder that holds the anchors.")
@click.option("--key-file", type=_PATH, help="Demand an HMAC by this key on every entry.")
@click.option(
    "--policy",
    "sources",
    metavar="P",
    multiple=True,
    help="Replay the decisions too. Repeat for each version.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
@click.argument("paths", metavar="[CHAIN|FOLDER]...", nargs=-1, type=click.Path(exists=True, path_type=Path))
def command(
    anchor: str | None,
    anchor_dir: Path | None,
    key_file: Path | None,
    sources: tuple[str, ...],
    as_json: bool,
    paths: tuple[Path, ...],
) -> int:
    """Check evidence chains, and name the first bad entry.

    With no path, checks every chain in the hook's default folder. Exits 2 if any fails.
    """
    logs = [log for path in paths or [store.default_state_dir()] for log in _logs(path, anchor_dir)]
    if anchor and len(logs) > 1:
        raise UserError("--anchor belongs to one chain. Name that chain alone, or use --anchor-dir.")
    key = evidence.read_key(key_file) if key_file else None
    policies = [policy.load(source) for source in sources]
    results = {}
    for log in logs:
        try:
            # Read the anchor first: the chain may be growing, and must not end before it.
            end = _given(anchor) if anchor else _stored(log, anchor_dir, needed=log not in paths)
        except evidence.BadEntry as error:
            results[str(log)] = Verification(problem=str(error))
            continue
        lines = store.stream_lines(log) if log.exists() else ()
        results[str(log)] = verify(lines, anchor=end, key=key, policies=policies)
    verified = all(result.verified for result in results.values())
    if as_json:
        rows = [{"path": path} | msgspec.to_builtins(result) for path, result in results.items()]
        print_json(json.dumps({"version": 1, "verified": verified, "results": rows}, indent=2).encode())
    else:
        for path, result in results.items():
            print(one_line(f"{path}: {_describe(result)}"))
    return 0 if verified else 2


def _logs(path: Path, anchor_dir: Path | None) -> list[Path]:
    if path.exists() and not path.is_dir():
        return [path]
    # An anchor with no chain is a chain that was deleted.
    anchors = (anchor_dir or path).glob("*.anchor.json")
    anchored = (path / (one.name.removesuffix(".anchor.json") + ".jsonl") for one in anchors)
    if logs := sorted({*path.glob("*.jsonl"), *anchored}):
        return logs
    raise UserError(f"there is no evidence chain in {path}. Name a chain, or the hook's --state-dir.")


def _given(anchor: str) -> evidence.Anchor:
    if typed := re.fullmatch(r"([1-9]\d{0,14}):([0-9a-f]{64})", anchor):
        return evidence.Anchor(1, "", int(typed[1]), typed[2])
    return evidence.read_anchor(Path(anchor))


def _stored(log: Path, folder: Path | None, *, needed: bool) -> evidence.Anchor | None:
    """The hook and the lab anchor every chain in their folders, so there a lost anchor is a finding."""
    path = store.anchor_path(log, folder)
    if not path.exists():
        if needed or folder:
            raise evidence.BadEntry(
                f"its anchor {path} is missing. Pass the hook's --anchor-dir, or name the chain alone"
            )
        return None
    try:
        return evidence.read_anchor(path)
    except UserError as error:
        raise evidence.BadEntry(str(error)) from None


def _describe(result: Verification) -> str:
    if not result.verified:
        return (
            f"FAILED at entry {result.bad_entry}: {result.problem}"
            if result.bad_entry
            else f"FAILED: {result.problem}"
        )
    remarks = [f"verified, ends at {result.entries}:{result.last_hash}"]
    if result.replayed:
        remarks.append("decisions replayed")
    if not result.anchored:
        remarks.append("no anchor, so a cut tail would not show")
    elif result.anchored < result.entries:
        remarks.append(f"anchored up to entry {result.anchored}")
    if result.signed:
        remarks.append("MACs checked" if result.macs_checked else "MACs not checked: pass --key-file")
    return "; ".join(remarks)
