"""Compares our evaluator of `${{ }}` with GitHub's own `@actions/expressions`, on generated expressions.

Usage: python tests/bench/expressions.py [COUNT]
"""

import random
import sys

from github_expressions import LIBRARY, disagreements, generate

NOT_RUN = 77  # the exit code that `make bench` reports as NOT RUN


def main(count=100_000):
    if not LIBRARY.exists():
        print("@actions/expressions is missing. Run: sh .ci/tools")
        return NOT_RUN
    source, expressions = random.Random(1), {}
    while len(expressions) < count:
        expressions[generate(source)] = None
    different, errors = disagreements(list(expressions))
    for row in sorted(different, key=lambda row: len(row[0]))[:20]:
        print("{}\n  GitHub: {}\n  ours:   {}".format(*row))
    print(f"{count:,} distinct expressions, of which GitHub refuses {errors:,}: {len(different)} disagree")
    return int(bool(different))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
