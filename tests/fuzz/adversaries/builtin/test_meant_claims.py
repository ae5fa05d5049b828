"""From `init` to a defeat, for claims that a gate was meant to enforce."""

import pytest
from drafting import running
from gate_fuzzing.witnesses.markers import markers_named
from labs import gate, project
from support import Repo, need_tool
from sweeping import swept

GENERATOR = {
    "specs/a.txt": "one\n",
    "out/a.txt": "ONE\n",
    "gen.sh": "for f in specs/*.txt; do tr a-z A-Z < $f > out/${f#specs/}; done\n",
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "script", "operator", "cure"),
    [
        # Findings have piled up already, so the twin fails on the baseline.
        ({"app/a.py": "A=1\n", "app/b.py": "B = 1\n"}, "ruff format .", "plain", "`ruff format . --check`"),
        (GENERATOR, "sh gen.sh\ngit diff --exit-code", "git-shape/add", "git status --porcelain"),
    ],
)
async def test_a_lenient_gate_is_reported_with_its_cure(files, script, operator, cure, tmp_path):
    need_tool("ruff")
    repo = Repo(tmp_path, files | running(script))
    assert repo.cli("init").returncode == 0
    (defeat,) = (await swept(repo)).defeats
    assert defeat.operator == operator and cure in defeat.fix


@pytest.mark.slow
async def test_a_gate_that_rejects_only_some_findings_is_not_dead(tmp_path):
    need_tool("ruff")
    strictly = {"run": ["ruff", "check", "--select", "F401,E722"]}
    lenient = gate("ruff check --select F401,E722 --fix", "strict-check", "app/**", options=strictly)
    result = await swept(project(tmp_path, lenient))
    assert [(one.operator, one.kind) for one in result.defeats] == [("lenient/command", "blind-spot")]


@pytest.mark.parametrize("marker", ["// @ts-nocheck", "// biome-ignore-all lint: for now"])
def test_a_marker_for_a_whole_file_counts_only_at_its_top(marker):
    (known,) = markers_named([marker])
    texts = (f"#!/bin/node\n/* A\n note. */\n{marker}\nf();\n", f"f();\n{marker}\n")
    assert [len(list(known.find("a.ts", text))) for text in texts] == [1, 0]


@pytest.mark.slow
async def test_a_marker_for_a_whole_file_is_planted_at_its_top(tmp_path):
    dead = gate("true", "no-suppression", "src/**", options={"markers": ["@ts-nocheck"]})
    (defeat,) = (await swept(project(tmp_path, dead, files={"src/a.ts": "f();\n"}))).defeats
    assert defeat.evidence.line == 1
