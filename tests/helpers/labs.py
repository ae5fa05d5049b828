"""Suites, repositories and candidates for tests of the judge and of whole runs."""

import json
import os
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from unittest import mock

from gate_fuzzing.witnesses.candidate import parse_candidate
from gate_fuzzing.witnesses.conditions import DEFAULT_COMMANDS, Conditions
from gate_fuzzing.witnesses.judge import judge_and_confirm
from gate_fuzzing.witnesses.lab import open_lab
from gate_fuzzing.witnesses.preflight import preflight
from gate_fuzzing.witnesses.project import Project
from support import PATH, Repo

SUITE = ".adlc/gate-suite.json"
SQL = "".join(f"create table t{n} (id int);\n" for n in range(4))
FILES = {"db/001.sql": SQL, "app/main.py": "x = 1\n", "README.md": "# App\n"}
SOUND = "git diff --quiet origin/main...HEAD -- db"
MISSES_DELETIONS = "git diff --quiet --no-renames --diff-filter=AMT origin/main...HEAD -- db"
DELETION_ID = "guard-freeze-integrity-git-shape-delete"


def gate(script, claim="freeze-integrity", surface="db/**", name="guard", options=None, **more):
    row = {"name": name, "run": ["bash", "-ec", script], **more}
    if claim:
        row |= {"surface": [surface], "claims": [claim]}
    return row | ({"contract": {claim: options}} if options else {})


def project(path, *gates, files=FILES, branch="main", **suite):
    return Repo(path, {**files, SUITE: {"gates": list(gates), **suite}}, branch=branch)


def change(files=None, *, claim="freeze-integrity", target="guard", **more):
    """A candidate as a user would write it. None deletes a file."""
    edits = [
        {"path": path, "delete": True} if text is None else {"path": path, "content": text}
        for path, text in (files or {}).items()
    ]
    return {"target": target, "claimKind": claim, "edits": edits, **more}


@asynccontextmanager
async def lab_of(repo, *, path=PATH, **conditions):
    conditions = Conditions(**{"commands": (*DEFAULT_COMMANDS, "sh"), **conditions})
    with mock.patch.dict(os.environ, PATH=path):
        os.environ.pop("VIRTUAL_ENV", None)
        async with open_lab(Project.discover(repo.path), conditions) as lab:
            await preflight(lab)
            yield lab


async def judged(lab, written):
    return await judge_and_confirm(lab, parse_candidate(written, origin="file", source="test"))


async def judge_one(repo, written, **conditions):
    async with lab_of(repo, **conditions) as lab:
        return await judged(lab, written)


def run_given(repo, candidates, *flags, **options):
    """`gate-fuzzing --json --candidates`, with the file beside the repository."""
    file = repo.path.parent / "candidates.json"
    file.write_text(json.dumps(candidates))
    return repo.cli("--json", "--candidates", file, *flags, **options)


def processes_with(word):
    """The pids whose command line or environment holds `word`."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            text = b"".join(Path("/proc", pid, part).read_bytes() for part in ("cmdline", "environ"))
            if os.fsencode(word) in text and int(pid) != os.getpid():
                found.append(int(pid))
    return found
