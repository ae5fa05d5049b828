"""The result, for a terminal."""

from ..result import Result
from ..safetext import for_terminal


def print_result(result: Result) -> None:
    lines = []
    for defeat in result.defeats:
        lines += [f"{defeat.kind}: {defeat.id}", f"  gate:   {defeat.target}", f"  change: {defeat.what}"]
        lines += [f"  wrong:  {defeat.evidence.summary}", f"  fix:    {defeat.fix}", ""]
    lines += [f"candidate {row.number}: {row.outcome}: {row.reason}" for row in result.candidates]
    lines += [f"WARNING: {text}" for text in (*result.warnings, *result.reasons)]
    lines.append(f"{result.summary}: {result.outcomes} in {result.seconds} s")
    print(for_terminal("\n".join(lines)))
