"""Repositories held in memory, and the gates that are drafted from them."""

from textwrap import dedent, indent

from gate_fuzzing.suites.draft.proposals import propose
from gate_fuzzing.suites.files import Files

DIFF = "git diff --name-only origin/main...HEAD"
PYTHON = {
    "src/shop/__init__.py": "",
    "src/shop/core.py": "x = 1\n",
    "src/shop/gen/api_pb2.py": "x = 1\n",
    "tests/test_core.py": "",
    "docs/conf.py": "",
    "noxfile.py": "",
    "migrations/001.sql": "a\n",
    "CHANGELOG.md": "- a\n",
}


class Commit(dict):
    def is_regular(self, path):
        return path in self

    def text(self, path):
        value = self.get(path, "")
        return value.decode(errors="surrogateescape") if isinstance(value, bytes) else dedent(value)


def workflow(steps, job="", on="[push, pull_request]"):
    job, steps = indent(dedent(job), "    "), indent(dedent(steps), "      ")
    return {".github/workflows/ci.yml": f"on: {on}\njobs:\n  ci:\n{job}\n    steps:\n{steps}"}


def running(script):
    return workflow("- run: |\n" + indent(dedent(script).strip(), "    "))


def proposals(*trees):
    return propose(Files(Commit({path: text for tree in trees for path, text in tree.items()})), "trunk")


def in_ci(*trees):
    return [one for one in proposals(*trees) if one.step.in_ci]


def usable(*trees):
    return [list(one.gate.run) for one in in_ci(*trees) if not one.obstacle]
