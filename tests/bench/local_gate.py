"""The local gate's time on a ten-file change in a 5,000-file repository. Exits 1 at 0.5 s or more."""

import statistics
import sys
import tempfile
import time

from gate_fuzzing.suites.gates.local import LocalGate
from support import Repo

TARGET = 0.5
RUNS = 11
HEADERS = {
    "frozen": "frozen: [migrations/**, **/{.,}ruff.toml]",
    "debug": "forbid: breakpoint\\(\\)\nappliesTo: [src/**/*.py]\nmatchIn: code",
    "functions": "keep: def \\w+\ncountBy: text\nappliesTo: [src/**/*.py]",
    "suppressions": "noNewSuppressions: [all]",
    "config": "frozenKeys: [**/pyproject.toml#tool.ruff]",
    "changelog": "appliesTo: [src/**]\nrequires: [CHANGELOG.md]\nappendOnly: [CHANGELOG.md]",
    "names": "forbidPath: [^\\w./-]",
}
MODULE = "".join(f"def function_{n}(x):\n    return x + {n}\n\n\n" for n in range(50))


def source(number):
    return f"src/package{number % 25}/part{number % 500}/module{number}.py"


def ten_files(step):
    return {source(n * 37): f"{MODULE}STEP = {step}\n" for n in range(8)} | {
        "CHANGELOG.md": "".join(f"- change {n}\n" for n in range(step + 1)),
        "pyproject.toml": f'[project]\ndependencies = ["a>={step}"]\n[tool.ruff]\nline-length = 100\n',
    }


def median_seconds(repo, *args):
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        run = repo.cli("gate", "--json", *args)
        times.append(time.perf_counter() - start)
        assert (run.returncode, run.json["changed"]) == (0, 10), run.stdout
    return statistics.median(times)


def main():
    with tempfile.TemporaryDirectory() as folder:
        files = {source(n): f"{MODULE}NUMBER = {n}\n" for n in range(5000)} | ten_files(0)
        files |= {f".adlc/gate-rules/{name}.md": f"---\n{text}\n---\n" for name, text in HEADERS.items()}
        repo = Repo(folder, files)
        repo.git("checkout", "-qb", "work")
        head = repo.commit(ten_files(1))
        results = {
            "--base": median_seconds(repo, "--base", "main"),
            "--staged": median_seconds(repo, "--staged", "--base", "main"),
        }
        repo.git("checkout", "-q", "main")
        base = repo.commit({"README.md": "later\n"})
        results["--base, stale branch"] = median_seconds(repo, "--base", "main", "--head", "work")
        for name, seconds in results.items():
            print(f"local gate {name}: {seconds:.3f} s (median of {RUNS}; target under {TARGET} s)")
        with LocalGate(repo.path) as gate:
            rules = gate.run("main").rules
            start = time.perf_counter()
            for _ in range(20):
                gate.check(rules, base, head)
            print(f"local gate, open already: {(time.perf_counter() - start) / 20:.3f} s a change")
    return int(max(results.values()) >= TARGET)


if __name__ == "__main__":
    sys.exit(main())
