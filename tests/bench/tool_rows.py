"""Try each row of the tools' and markers' tables on the real tool: `tool_rows.py [TOOL|markers ...]`."""

import sys
from collections import Counter

from gate_fuzzing.suites.tools import attacked_tools
from toolbox import check_markers, check_tool


def main():
    groups = {tool.name: check_tool(tool) for tool in attacked_tools()} | {"markers": check_markers()}
    total = Counter()
    for name in sys.argv[1:] or groups:
        rows = list(groups[name])
        counts = Counter(verdict for _, verdict in rows)
        total += counts
        print(f"{name:16} {', '.join(f'{count} {verdict}' for verdict, count in counts.items())}", flush=True)
        for row, verdict in rows:
            if verdict != "works":
                print(f"    {verdict}: {row}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in total.items()))
    return int(total["fails"] > 0)


if __name__ == "__main__":
    sys.exit(main())
