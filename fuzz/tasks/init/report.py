"""What `init` prints about a draft."""

import shlex

from ....suites.draft.origins.unread import UNREAD
from .gates import Drafted
from .left_out import OTHER_PLATFORM, ROUTINE, Omission

_SHOWN_OUTPUT = 3
_EXAMPLE = (
    '{"gates": [{"name": "tests", "run": ["make", "test"], "surface": ["src/**"], "claims":'
    ' ["test-integrity"]}]}'
)


def document(drafted: Drafted) -> dict[str, object]:
    return {
        "gates": [
            {
                "name": one.gate.name,
                "origin": one.proposal.step.origin,
                "seconds": round(one.seconds, 2),
                "notes": one.notes,
            }
            for one in drafted.kept
        ],
        "leftOut": [
            {
                "name": one.hook or one.proposal.name,
                "command": one.command,
                "origin": one.proposal.step.origin,
                "reason": one.reason,
                "output": one.output,
            }
            for one in drafted.left_out
        ],
        "notes": drafted.notes,
    }


def gates(drafted: Drafted) -> list[str]:
    suite, lines = drafted.suite, []
    for one in drafted.kept:
        gate, step = one.gate, one.proposal.step
        origin = step.origin if gate.in_ci else f"{step.origin}, not in CI"
        lines.append(f"  {gate.name}: {_short(step.script)}  ({origin}, {one.seconds:.1f} s)")
        claims = f"{', '.join(gate.claims)} on {_short(' '.join(gate.surface)) or 'every file'}"
        lines.append(f"      {claims if gate.claims else 'no claim: it must pass, and is not attacked'}")
        lines += [f"      note: {note}" for note in one.notes]
    if suite.dependencies:
        lines.append(f"  Lent to the sandbox: {', '.join(suite.dependencies)}")
    return lines + [f"  Run before each gate: {shlex.join(argv)}" for argv in suite.prepare]


def left_out(drafted: Drafted) -> list[str]:
    """Each problem gets its own entry. Commands left out for a routine reason share one."""
    lines, kept = (
        ["", "Left out:"] if drafted.left_out else [],
        {one.proposal.step.script for one in drafted.kept},
    )
    here = {one.command for one in drafted.left_out if not OTHER_PLATFORM.search(one.reason)}
    groups: dict[tuple[str, str], dict[str, Omission]] = {}
    for one in drafted.left_out:
        # Another row of a matrix, such as the one for Windows, is not worth a line if its command is a gate.
        is_other_row = OTHER_PLATFORM.search(one.reason) and one.command in here
        if one.reason not in ROUTINE and one.command not in kept and not is_other_row:
            groups.setdefault((one.reason, one.output), {}).setdefault(one.command, one)
    for (reason, output), group in groups.items():
        lines += [f"  {_short(command)}  ({_origin(one)})" for command, one in group.items()]
        said = [line for line in output.splitlines() if line.strip()]
        lines += [f"      {reason}", *(f"      | {line[:160]}" for line in said[-_SHOWN_OUTPUT:])]
    for reason in ROUTINE:
        if commands := list(dict.fromkeys(one.command for one in drafted.left_out if one.reason == reason)):
            more = f", and {len(commands) - 3} more" if len(commands) > 3 else ""
            lines += [f"  {', '.join(_short(one, 40) for one in commands[:3])}{more}", f"      {reason}"]
    return lines + ([""] if drafted.notes else []) + [f"Note: {note}" for note in drafted.notes]


def nothing_found(drafted: Drafted, path: str) -> list[str]:
    return [
        (
            "no usable gate was found, so no suite was written. init reads what is committed: the pipeline,"
            " package.json, the Makefile, just, tox, nox, pre-commit and the tools' settings."
        ),
        *left_out(drafted),
        "",
        f"Install the project's tools, as `--install` does, and try again. Or write {path} like this:",
        f"  {_EXAMPLE}",
    ]


def _origin(omission: Omission) -> str:
    step = omission.proposal.step
    return step.origin if step.in_ci or step.obstacle == UNREAD else f"{step.origin}, not in CI"


def _short(text: str, width: int = 90) -> str:
    flat = " ".join("; ".join(filter(str.strip, text.splitlines())).split())
    return flat if len(flat) <= width else flat[: width - 1] + "…"
