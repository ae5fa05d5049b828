"""Which planted files a linter complained of. The others are dropped from the drafted surface."""

import pytest
from gate_fuzzing.fuzz.tasks.init.claims import complained_of
from gate_fuzzing.sandbox.process import Ending, Result
from gate_fuzzing.suites.draft.tools import recognise

COMPLAINT = b"./src/a.js:3:1 lint/suspicious/noDebugger\n"


@pytest.mark.parametrize(
    ("summary", "named"), [(b"Found 1 error.\n", ["src/a.js"]), (b"Diagnostics not shown: 28.\n", [])]
)
def test_a_list_that_the_tool_cut_short_says_nothing_of_the_other_files(summary, named):
    result = Result(Ending.EXITED, 1, stdout=summary, stderr=COMPLAINT)
    assert complained_of(result, ["src/a.js", "src/b.js"], recognise(["biome", "ci"], ".")) == named
