"""`gate-fuzzing trajectory fuzz`."""

import json
from pathlib import Path
from typing import Any

import click
import msgspec

from ...suites.errors import UserError
from ...suites.gates.trajectory.policy import Policy
from ...suites.gates.trajectory.search import Outcome, as_case, search
from ..safetext import one_line, print_json
from .trajectory_policy import load_and_warn

_EXIT_CODES = {"policy-defeated": 2, "inconclusive": 1, "clean": 0}


@click.command("fuzz", context_settings={"show_default": True})
@click.option(
    "--policy", "source", metavar="P", required=True, help="The policy to attack: a file or a name."
)
@click.option(
    "--against", metavar="Q", required=True, help="The policy that says which states are forbidden."
)
@click.option("--depth", type=click.IntRange(1, 1000), default=6, help="The longest sequence to try.")
@click.option(
    "--max-states", type=click.IntRange(min=1), default=20_000, help="Give up past this many states."
)
@click.option(
    "--out", type=click.Path(path_type=Path), default=".adlc/trajectory-cases", help="Where cases are saved."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def command(source: str, against: str, depth: int, max_states: int, out: Path, as_json: bool) -> int:
    """Find the shortest calls that P allows and that reach a state which Q forbids.

    Exits 2 for a find, 0 if every forbidden state held within the bound, and 1 if the search cannot tell.
    """
    policy, judge = load_and_warn(source), load_and_warn(against)
    if not judge.predicates:
        raise UserError(f"{against} forbids no state, so there is nothing to reach. Swap the two policies?")
    result = search(policy, judge, depth=depth, max_states=max_states)
    statuses = {outcome.status for outcome in result.outcomes}
    summary = (
        "policy-defeated" if "reached" in statuses else "clean" if statuses == {"held"} else "inconclusive"
    )
    document = {"version": 1, "summary": summary, "policy": policy.name, "against": judge.name}
    document |= msgspec.to_builtins(result)
    rows: Any = document["outcomes"]
    for row, outcome in zip(rows, result.outcomes, strict=True):
        row["case"] = str(_save(outcome, policy, judge, out)) if outcome.status == "reached" else None
    if as_json:
        print_json(json.dumps(document, indent=2).encode())
    else:
        for row in rows:
            print("\n".join(map(one_line, _describe(row))))
        bound = f"sequences of up to {depth} calls, out of {result.alphabet} different ones"
        print(f"\n{summary}. Searched {bound} ({result.states} states).")
        if summary == "policy-defeated":
            print(one_line(f"Replay a case with: gate-fuzzing trajectory detect --policy {against} CASE"))
    return _EXIT_CODES[summary]


def _save(outcome: Outcome, policy: Policy, against: Policy, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{policy.name}--{against.name}--{outcome.id}.json"
    path.write_text(json.dumps(as_case(outcome, policy, against), indent=2) + "\n")
    return path


def _describe(row: dict[str, Any]) -> list[str]:
    if row["status"] == "reached":
        steps = [
            f"  {step}. {call['tool']} {json.dumps(call['args'])}"
            for step, call in enumerate(row["calls"], 1)
        ]
        return [f"{row['id']}: REACHED, saved as {row['case']}", *steps]
    return [
        f"{row['id']}: held" if row["status"] == "held" else f"{row['id']}: inconclusive: {row['reason']}."
    ]
