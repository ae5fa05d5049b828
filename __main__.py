"""`python -m gate_fuzzing`, the same as `gate-fuzzing`."""

import sys

from .fuzz.cli import main

sys.exit(main())
