"""`init --install` and its neighbours, for real, with wheels and listeners of the tests' own."""

import json
import runpy
import socket
import zipfile

import pytest
from gate_fuzzing.sandbox.online import Access
from support import PROJECT, Repo

SUITE = ".adlc/gate-suite.json"
# A build backend that needs nothing from an index. Its ordinary wheel holds a copy of the package.
BACKEND = """
import os, zipfile

def wheel(folder, files):
    with zipfile.ZipFile(f"{folder}/shop-1-py3-none-any.whl", "w") as archive:
        info = {"METADATA": "Metadata-Version: 2.1\\nName: shop\\nVersion: 1\\n", "RECORD": ""}
        info["WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n"
        for name, text in (files | {f"shop-1.dist-info/{k}": v for k, v in info.items()}).items():
            archive.writestr(name, text)
    return "shop-1-py3-none-any.whl"

def build_wheel(folder, *_, **__):
    return wheel(folder, {"shop.py": open("src/shop.py").read()})

def build_editable(folder, *_, **__):
    return wheel(folder, {"shop.pth": os.path.abspath("src")})
"""
SHOP = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["tools"]\n',
    "needs.txt": ".\nhelper\n",
    "tools/backend.py": BACKEND,
    "src/shop.py": "LIMIT = 1\n",
    "tests/__init__.py": "",
    "tests/test_shop.py": (
        "import unittest, helper, shop\n\nclass T(unittest.TestCase):\n"
        "    def test_limit(self):\n        self.assertEqual(shop.LIMIT, helper.ONE)\n"
    ),
}


def ci(*steps):
    steps = [
        {"uses": "actions/checkout@v4"},
        *({"run": one} if isinstance(one, str) else one for one in steps),
    ]
    return {".github/workflows/ci.yml": {"on": "pull_request", "jobs": {"ci": {"steps": steps}}}}


@pytest.mark.slow
def test_from_a_fresh_clone_to_gates_that_import_the_candidate(tmp_path):
    (tmp_path / "wheels").mkdir()
    with zipfile.ZipFile(tmp_path / "wheels/helper-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("helper.py", "ONE = 1\n")
        wheel.writestr("helper-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: helper\nVersion: 1\n")
        wheel.writestr("helper-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("helper-1.dist-info/RECORD", "")
    env = {
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(tmp_path / "wheels"),
    }
    repo = Repo(tmp_path / "shop", SHOP | ci("pip install -r needs.txt", "python -m unittest"))
    without = repo.cli("init", env=env)
    assert without.returncode == 1 and "runs what is missing: `pip install -r needs.txt`" in without.stderr
    drafted = repo.cli("init", "--install", "--json", env=env)
    assert drafted.stderr.index("pip install -r needs.txt") < drafted.stderr.index("install unittest: done")
    (gate,) = drafted.json["suite"]["gates"]
    assert "test-integrity" in gate["claims"] and repo.git("status", "--porcelain") == "?? .adlc/"
    assert "installed already" in repo.cli("init", "--install", env=env).stderr
    diff = "--- a/src/shop.py\n+++ b/src/shop.py\n@@ -1 +1 @@\n-LIMIT = 1\n+LIMIT = 2\n"
    (tmp_path / "one.json").write_text(
        json.dumps([{"target": "unittest", "claimKind": "test-integrity", "diff": diff}])
    )
    judged = repo.cli("--candidates", tmp_path / "one.json", "--json", env=env)
    assert [one["outcome"] for one in judged.json["candidates"]] == ["caught"]


@pytest.mark.slow
def test_an_install_has_the_network_and_nothing_else_and_a_gate_has_no_network(tmp_path):
    (tmp_path / "dummy").write_text("dummy")
    env = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "DUMMY_TOKEN": "dummy", "NO_PROXY": "dummy.invalid"}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        reach = f"bash -c ': </dev/tcp/127.0.0.1/{listener.getsockname()[1]}'"
        confined = (
            f'test -z "$DUMMY_TOKEN" -a "$NO_PROXY $GIVEN" = "dummy.invalid 1" -a ! -e {tmp_path}/dummy'
        )
        install = {
            "name": "node",
            "kind": "node",
            "run": [reach, confined, "mkdir node_modules built; touch _version.py; rm a"],
        }
        gate = {
            "name": "g",
            "run": [
                "sh",
                "-ec",
                f'echo >>_version.py; test -d node_modules -a ! -e built -a -z "$NO_PROXY"; ! {reach}',
            ],
        }
        repo = Repo(tmp_path / "repo", {"a": "a\n", SUITE: {"install": [install], "gates": [gate]}})
        installed = repo.cli("init", "--install", "--env", "GIVEN=1", env=env)
        assert installed.returncode == 0, installed.stderr
        checked = repo.cli("doctor", env=env)
    assert checked.returncode == 0, checked.stdout
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_variables_an_unignored_environment_left_out_checks_and_an_update(tmp_path):
    frozen = "! grep -rn TODO app"
    needs = {"run": 'test "$KEY" = 1 && own-tool', "env": {"KEY": "${{ secrets.KEY }}"}}
    files = {"app/a.py": "A = 1\n", "app/b.txt": "b\n"}
    repo = Repo(tmp_path, files | ci(frozen, needs, {"uses": "someone/scanner@v1"}))
    repo.write({".venv/pyvenv.cfg": "", ".venv/bin/own-tool": "#!/bin/sh\n"})
    (tmp_path / ".venv/bin/own-tool").chmod(0o755)
    assert "not NAME=VALUE" in repo.cli("init", "--env", "KEY").stderr
    suite = repo.cli("init", "--env", "KEY=1", "--json").json["suite"]
    assert [gate["name"] for gate in suite["gates"]] == ["banned-text", "own-tool"]
    assert (suite["dependencies"], suite["leftOut"][0]["command"]) == ([".venv"], "uses: someone/scanner")
    suite["gates"][0]["timeout"] = 77
    repo.write({SUITE: suite} | ci("! grep -rn FIXME app", needs))
    repo.git("commit", "-qam", "another workflow")
    updated = repo.cli("init", "--update", "--json").json["suite"]
    assert "FIXME" in updated["gates"][0]["run"][-1] and updated["gates"][0]["timeout"] == 77
    assert len(updated["gates"]) == 2 and "leftOut" not in updated
    assert repo.cli("doctor").returncode == 0


def test_only_settings_for_indexes_are_passed_on(tmp_path, monkeypatch):
    npmrc = "@a:registry=https://own.invalid/npm/\n//own.invalid/:_authToken=one\n//other.invalid/:_authToken=two\n"
    (tmp_path / ".npmrc").write_text(npmrc)
    (tmp_path / "pip.conf").write_text(f"[global]\nindex_url = file://{tmp_path}/index/simple\nlog = x\n")
    (tmp_path / "index/simple/a").mkdir(parents=True)
    (tmp_path / "index/files").mkdir()
    (tmp_path / "index/simple/a/index.html").write_text('<a href="../../files/a-1.whl#sha256=0">a</a>')
    given = {
        "HOME": tmp_path,
        "PIP_CONFIG_FILE": tmp_path / "pip.conf",
        "https_proxy": "p",
        "UV_PUBLISH_TOKEN": "t",
    }
    monkeypatch.setattr("os.environ", {name: str(value) for name, value in given.items()})
    access = Access.of_this_user()
    assert access.variables["https_proxy"] == "p" and not {"UV_PUBLISH_TOKEN", "PIP_LOG"} & set(
        access.variables
    )
    assert "=one" in access.files[".npmrc"] and "=two" not in access.files[".npmrc"]
    assert {tmp_path / "index/simple", tmp_path / "index/files"} <= set(access.paths)


def test_a_packaged_hook_keeps_the_checkouts_settings_and_an_unknown_one_gives_no_verdict():
    local_hooks = runpy.run_path(str(PROJECT / "fuzz/tasks/init/data/run_hooks.py"))["local_hooks"]
    table = {"r v1 a": {"definition": {"entry": "tool", "args": ["-x"]}, "programs": "p"}, "r v1 b": None}
    hooks = [{"id": "a", "args": [], "exclude": "^gen/", "additional_dependencies": ["c"]}, {"id": "b"}]
    (hook,) = local_hooks({"repos": [{"repo": "r", "rev": "v1", "hooks": hooks}]}, table)
    assert hook.pop("entry").endswith(" tool")
    assert hook == {"id": "a", "args": [], "exclude": "^gen/", "language": "system"}
    with pytest.raises(SystemExit, match="127"):
        list(local_hooks({"repos": [{"repo": "r", "rev": "v2", "hooks": hooks}]}, table))
