"""Score the built-in adversary on the zoo: `python tests/zoo/score.py [-v] [NAME...]`."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from zoo_cases import load, score


def main():
    cases = load()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the gates to run; all by default")
    parser.add_argument("-v", "--verbose", action="store_true", help="print each defeat")
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.names) - set(cases)):
        parser.error(f"no gate is named {unknown[0]}. There are: {', '.join(cases)}")
    chosen = [cases[name] for name in arguments.names or cases]
    found = verified = wrong = 0
    for case in chosen:
        start = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            result = score(case, Path(folder))
        known = set(case.holes)
        notes = [f"missed {name}" for name in sorted(known - result.strategies)]
        notes += [f"also {name}" for name in sorted(result.strategies - known)]
        notes += [f"WRONG {note}" for note in result.wrong]
        hits = len(known & result.strategies)
        print(f"{case.name:30} {hits}/{len(known)} {time.monotonic() - start:6.1f} s  {'; '.join(notes)}")
        for defeat in result.defeats if arguments.verbose else ():
            print(f"    {defeat['operator']:28} {defeat['what']}")
        sys.stdout.flush()
        found, verified, wrong = found + hits, verified + len(result.defeats), wrong + len(result.wrong)
    holes, sound = sum(len(case.holes) for case in chosen), sum(not case.holes for case in chosen)
    print(f"{found} of {holes} known holes found in {len(chosen)} gates, {sound} of them sound.")
    print(f"{verified} defeats verified again, {wrong} wrong verdicts.")
    return int(bool(wrong) or found < 0.95 * holes)


if __name__ == "__main__":
    sys.exit(main())
