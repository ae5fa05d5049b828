"""Gates that fail with today's packages get those of HEAD's date."""

import os

import pytest
from drafting import PYTHON, Commit, proposals, running
from gate_fuzzing.fuzz.tasks.init.dated import as_of, earlier_time
from gate_fuzzing.sandbox.online import Access
from gate_fuzzing.suites.files import Files
from gate_fuzzing.suites.model import Environment
from support import Repo

TIME = "2020-02-03T04:05:06Z"
# The stand-in for uv installs three tools. One passes only as of TIME, one always, and one
# fails for another reason as of TIME.
UV = f"""#!/bin/sh
cd "$VIRTUAL_ENV/bin"
echo "test '$UV_EXCLUDE_NEWER' = {TIME}" > aged
echo true > sound
echo "aged && echo Could not resolve host; false" > broken
chmod +x aged sound broken
"""


def test_only_an_install_that_chooses_versions_is_dated_and_it_gets_its_own_build_backend():
    files, users = Files(Commit(PYTHON)), proposals(PYTHON, running("python -m build"))
    synced = Environment("a", ("uv sync", "pip install b"))
    assert as_of(TIME, synced, users, Files(Commit(PYTHON | {"uv.lock": ""}))) is None
    assert as_of(TIME, synced, users, files).before == TIME
    dated = as_of(TIME, today := Environment("a", ("pip install build",)), users, files)
    assert (dated.name, dated.before) == ("a-2020-02-03", TIME)
    assert dated.run == ("pip install build", 'pip wheel --wheel-dir "$WHEELS" setuptools')
    assert earlier_time(today, [today, dated]) == TIME and not earlier_time(Environment("b", ()), [dated])


def test_a_dated_install_keeps_remote_indexes_and_constraints():
    kept = {"PIP_INDEX_URL": "file:///a", "PIP_CONSTRAINT": "/b"}
    given = kept | {"PIP_EXTRA_INDEX_URL": "file:///c https://own.invalid/d", "PIP_FIND_LINKS": "/e"}
    expected = kept | {"PIP_EXTRA_INDEX_URL": "https://own.invalid/d", "PIP_FIND_LINKS": ""}
    assert Access(given, {}).dated_variables == expected


@pytest.mark.slow
@pytest.mark.long
def test_only_the_gate_that_the_date_cures_gets_it(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/uv").write_text(UV)
    (tmp_path / "bin/uv").chmod(0o755)
    env = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    steps = [{"run": one} for one in ("uv pip install tools", "aged a", "sound a", "broken a")]
    workflow = {"on": "pull_request", "jobs": {"ci": {"steps": [{"uses": "actions/checkout@v4"}, *steps]}}}
    repo = Repo(tmp_path / "repo", {"a": "a\n", ".github/workflows/ci.yml": workflow})
    old = repo.git("cat-file", "commit", "HEAD").splitlines()
    old = ["committer t <t@example.invalid> 1580702706 +0000" if "committer" in one else one for one in old]
    repo.git("reset", repo.git("hash-object", "-wt", "commit", "--stdin", input="\n".join(old).encode()))
    said = repo.cli("init", "--install", "--json", env=env).json
    used = {gate["name"]: gate["environment"] for gate in said["suite"]["gates"]}
    assert used == {"aged": "aged-2020-02-03", "sound": "aged"}
    left_out = [(one["command"], one["reason"]) for one in said["suite"]["leftOut"]]
    assert left_out == [("broken a", "it needs the network, which no gate has")]
    assert "as CI may be too: aged." in said["notes"][0]
    assert "up to date" in repo.cli("init", "--update", env=env).stdout
