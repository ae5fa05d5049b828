"""Reads real GitHub workflows and GitLab files, and checks that every step is accounted for.

Usage: python tests/bench/real_pipelines.py [-v] REPOSITORY...   (clones, or bare git folders)

`make bench` takes them from the variable PIPELINE_REPOSITORIES, parted by spaces.

A second, plain walk of each file's YAML lists its steps. Each must be a command, or have a reason why not.
Then each command in turn is made to fail, and the pipeline must say whether the change merges.
"""

import os
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import yaml
from gate_fuzzing.sandbox.repository import Baseline, Repository
from gate_fuzzing.suites.files import Files
from gate_fuzzing.suites.model import Gate, Suite
from gate_fuzzing.suites.pipelines import SYSTEMS
from gate_fuzzing.suites.pipelines.merging import NotRunYet
from gate_fuzzing.suites.pipelines.ties import Ties

NOT_RUN = 77  # the exit code that `make bench` reports as NOT RUN
LEAST_WORKFLOWS, LEAST_GITLAB_FILES = 100, 20
GITLAB_KEYWORDS = ("default", "workflow", "variables", "spec", "include", "cache", "image")


def keys_of(node):
    return {key.value: value for key, value in node.value} if isinstance(node, yaml.MappingNode) else {}


def top_of(files, path):
    return keys_of([None, *yaml.compose_all(files.text(path), yaml.BaseLoader)][-1])


def step_lines(steps):
    for step in steps.value if isinstance(steps, yaml.SequenceNode) else ():
        inner = keys_of(step).get("parallel")
        yield from step_lines(inner) if inner else [step.start_mark.line + 1]


def written_in_workflow(files, path):
    for name, job in keys_of(top_of(files, path).get("jobs")).items():
        lines = [job.start_mark.line + 1] if "uses" in keys_of(job) else step_lines(keys_of(job).get("steps"))
        yield from ((path, name, line) for line in lines)


def written_for_gitlab(files, path, seen):
    """The jobs of a file, and of those that it includes by a plain path."""
    seen.add(path)
    top = top_of(files, path)
    includes = top.get("include")
    for entry in includes.value if isinstance(includes, yaml.SequenceNode) else filter(None, [includes]):
        name = str(keys_of(entry).get("local", entry).value).lstrip("/")
        if files.is_regular(name) and name not in seen:
            yield from written_for_gitlab(files, name, seen)
    yield from (
        name for name, job in top.items() if keys_of(job) and name[0] != "." and name not in GITLAB_KEYWORDS
    )


def check(files, branch, counts, verbose):
    github, gitlab = (system.read(files, branch, None).steps for system in SYSTEMS)
    workflows = [
        p for p in files.paths if p.startswith(".github/workflows/") and p.endswith((".yml", ".yaml"))
    ]
    written = {one for path in workflows if path.count("/") == 2 for one in written_in_workflow(files, path)}
    missing = written - {(step.origin, step.places[0].job, step.line) for step in github}
    jobs = (
        set(written_for_gitlab(files, ".gitlab-ci.yml", set())) if ".gitlab-ci.yml" in files.paths else set()
    )
    missing |= jobs - {step.places[0].job for step in gitlab}
    counts.update({"workflows": len(workflows), "GitLab files": bool(jobs)})
    counts.update({"GitHub steps": len(written), "GitLab jobs": len(jobs), "missing": len(missing)})
    counts.update({"unreadable": len(files.problems)})
    for line in (*missing, *files.problems.items()):
        print("  not accounted for:", line)
    steps = {
        (one.origin, one.line): one for one in github + gitlab if not (one.idle or one.obstacle or one.uses)
    }
    gates = [
        Gate(name=f"{path}:{line}", run=one.argv, steps=one.places) for (path, line), one in steps.items()
    ]
    ties = Ties(Suite(gates=tuple(gates)), files, branch)
    source = next((path for path in files.paths if path.endswith((".py", ".ts", ".go", ".c"))), "a.py")
    for gate in gates:
        try:
            decision = ties.decide([gate.name], {source: "modified"}, frozenset([1]), {})
        except NotRunYet:
            counts["answer: a script must run"] += 1
            continue
        word = "unknown" if decision.merges is None else decision.hole.kind if decision.merges else "stopped"
        counts[f"answer: {word}"] += 1
        if verbose and word != "stopped":
            print(f"  {gate.name}: {word}: {decision.unknown or decision.hole}")


def main(arguments):
    paths = [one for one in arguments if one != "-v"] or os.environ.get("PIPELINE_REPOSITORIES", "").split()
    if not paths:
        print("Name real repositories in PIPELINE_REPOSITORIES.")
        return NOT_RUN
    counts = Counter()
    for path in paths:
        print(path)
        repository = Repository(Path(path))
        with closing(Baseline(repository, repository.text("rev-parse", "HEAD"))) as baseline:
            check(Files(baseline), repository.default_branch(), counts, "-v" in arguments)
    print(
        f"{len(paths)} repositories:", *(f"\n  {name}: {count:,}" for name, count in sorted(counts.items()))
    )
    if counts["missing"] or counts["unreadable"]:
        return 1
    if counts["workflows"] < LEAST_WORKFLOWS or counts["GitLab files"] < LEAST_GITLAB_FILES:
        print(f"Too few: it takes {LEAST_WORKFLOWS} workflows and {LEAST_GITLAB_FILES} GitLab files.")
        return NOT_RUN
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
