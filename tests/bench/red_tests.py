"""RED tests under the runners that are too slow for the test suite: red_tests.py [RUNNER...]"""

import sys
import tempfile
from pathlib import Path

from red_test_runs import EXPECTED, endings
from support import TOOLS

CRATE = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
RUNS = {
    "jest": ("jest --verbose", {"package.json": "{}"}),
    "vitest": ("vitest run", {"package.json": "{}"}),
    "mocha": ("mocha tests", {"package.json": "{}"}),
    "go-test": ("go test -v ./tests", {"go.mod": "module shop\n"}),
    "cargo-test": ("cargo test", {"Cargo.toml": CRATE, "src/lib.rs": ""}),
}

if __name__ == "__main__":
    wrong = False
    for runner in sys.argv[1:] or RUNS:
        with tempfile.TemporaryDirectory() as folder:
            # Mocha's test imports it, as a project that has it installed can.
            Path(folder, "node_modules").symlink_to(TOOLS / "node_modules")
            seen = endings(Path(folder), runner, *RUNS[runner], cure=True)
        print(f"{runner}: {'; '.join(seen)}", flush=True)
        wrong |= seen != [*EXPECTED, "passes"]
    sys.exit(wrong)
