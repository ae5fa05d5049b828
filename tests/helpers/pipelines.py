"""Pipelines held in memory, and what they decide about a change that pytest rejects."""

import json
import subprocess
import tempfile
from textwrap import dedent

from drafting import PYTHON, Commit
from gate_fuzzing.suites.draft.proposals import propose
from gate_fuzzing.suites.files import Files
from gate_fuzzing.suites.model import PipelineSettings, Suite
from gate_fuzzing.suites.pipelines.merging import NotRunYet, Ran
from gate_fuzzing.suites.pipelines.ties import Ties

CI = ".github/workflows/ci.yml"
GITLAB = ".gitlab-ci.yml"
SOURCE = "src/shop/core.py"


def ruleset(*names, **more):
    checks = {"required_status_checks": [{"context": name} for name in names]}
    rules = [{"type": "required_status_checks", "parameters": checks}]
    return {".github/rulesets/main.json": json.dumps({"enforcement": "active", "rules": rules} | more)}


def ties_for(tree, *, required=None, then=None):
    """The suite holds the first pytest gate that is drafted from `then`, or else from `tree`."""
    drafted = propose(Files(Commit(PYTHON | (then or tree))), "main")
    gate = next(one.gate for one in drafted if one.step.in_ci and one.checks and not one.obstacle)
    suite = Suite(gates=(gate,), pipeline=PipelineSettings(required=required))
    return Ties(suite, Files(Commit(PYTHON | tree)), "main"), gate.name


def decision(tree, path=SOURCE, code=1, **options):
    ties, gate = ties_for(tree, **options)
    ran = {}
    while True:
        try:
            return ties.decide([gate], {path: "modified"}, frozenset([code]), ran)
        except NotRunYet as missing:
            script = missing.script
            with tempfile.NamedTemporaryFile("r") as outputs:
                env = {"PATH": "/usr/bin:/bin", "GITHUB_OUTPUT": outputs.name, **dict(script.env)}
                passed = subprocess.run(script.argv, env=env, capture_output=True).returncode == 0
                ran[script] = Ran(passed, tuple(tuple(one.split("=")) for one in outputs.read().split()))


def answer(tree, path=SOURCE, **options):
    """`stopped`, `unknown`, or the hole's kind and the text of its line."""
    found = decision(tree, path, **options)
    if not found.merges:
        return "unknown" if found.merges is None else "stopped"
    return f"{found.hole.kind}: {dedent(tree[found.hole.file]).splitlines()[found.hole.line - 1].strip()}"
