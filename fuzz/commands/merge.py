"""`gate-fuzzing merge`: one verdict from the results of `--shard K/N` runs."""

from collections.abc import Sequence
from pathlib import Path

import click
from msgspec.structs import replace

from ...defeats.artifact import Defeat
from ...sandbox.repository import Repository
from ...suites.errors import UserError
from ...witnesses.outcome import printable
from ..reports.files import parse_requests
from ..reports.saved import load_result
from ..results.merge import Part, merge, proves_fixes, strictest_policy
from ..results.result import Result
from ..run.recorded import Records
from ..tasks.search import present
from .options import fail_on_option, flag, json_option, report_option


@click.command(context_settings={"max_content_width": 110})
@click.argument(
    "files",
    nargs=-1,
    required=True,
    type=click.Path(path_type=Path, readable=False),
    metavar="RESULT.json...",
)
@json_option
@report_option
@flag("--record", "Save the merged defeats under .adlc/, and mark those fixed.")
@fail_on_option()
@flag("--strict-budget", "Exit 1 if the merged run is inconclusive.")
@flag("--fail-on-behavioral", "Exit 2 for behavioral defeats too.")
def command(
    files: Sequence[Path],
    as_json: bool,
    reports: Sequence[str],
    record: bool,
    fail_on: str | None,
    strict_budget: bool,
    fail_on_behavioral: bool,
) -> int:
    """Join the --json results of `gate-fuzzing --shard K/N` runs into one verdict.

    It is clean only if all N shards are here, finished, and from the same baseline, suite and flags.
    A flag that is not given takes the value that the shards ran with.
    """
    requests = parse_requests(reports, as_json=as_json, inputs=files)
    parts, unreadable = _read(files)
    policy = strictest_policy([part.result for part in parts])
    policy.fail_on = fail_on or policy.fail_on
    policy.strict_budget |= strict_budget
    policy.fail_on_behavioral |= fail_on_behavioral
    result = merge(parts, unreadable=unreadable, policy=policy)
    if record:
        _record(result)
    return present(result, requests, as_json=as_json)


def _read(files: Sequence[Path]) -> tuple[list[Part], list[str]]:
    """A bad file makes the merge inconclusive. An error would hide what the other shards found."""
    parts, unreadable = [], []
    for path in files:
        try:
            parts.append(Part(printable(str(path)), load_result(path)))
        except UserError as error:
            unreadable.append(printable(str(error)))
    if not parts:
        raise UserError("there is no result to merge." + "".join(f"\n  - {line}" for line in unreadable))
    return parts, [f"a shard's result cannot be used. {line}" for line in unreadable]


def _record(result: Result) -> None:
    repository = Repository.discover(Path.cwd())
    records = Records(repository.root, result, write=True)
    if not repository.text(
        "rev-parse", "-q", "--verify", "--end-of-options", f"{result.baseline}^{{commit}}", check=False
    ):
        result.warnings.append(
            f"the shards' baseline, {result.baseline[:10]}, is not in {repository.root}, where --record"
            " wrote."
        )
    for finding in result.defeats:
        records.save(Defeat(**{name: getattr(finding, name) for name in Defeat.__struct_fields__}))
    result.recorded.sort()
    if not proves_fixes(result):
        return
    swept = "builtin" in result.adversaries
    for row in result.replayed:
        defeat = records.open.get(row.id)
        if defeat and row.status == "fixed" and (defeat.origin != "builtin" or swept):
            records.save(replace(defeat, fixed_at=result.baseline))
