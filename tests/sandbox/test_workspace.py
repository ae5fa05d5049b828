"""Throwaway trees: where they appear, what is lent to them, and that both kinds behave alike."""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from gate_fuzzing.sandbox.process import Ending
from gate_fuzzing.sandbox.scratch import PREFIX, scratch_folder
from gate_fuzzing.witnesses.candidate import parse_candidate
from gate_fuzzing.witnesses.judge import Rigour, judge
from labs import FILES, MISSES_DELETIONS, SOUND, change, gate, judged, lab_of, project
from support import PATH

both = pytest.mark.parametrize("workspace", ["overlay", "clone"])
pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="mounts need bwrap")]


async def sh(lab, script):
    async with lab.workspace.fresh(lab.full) as tree:
        return await lab.run(tree, ["sh", "-ec", script], timeout=60)


@both
async def test_a_tree_is_at_the_real_path_and_is_destroyed(tmp_path, monkeypatch, workspace):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    repo = project(tmp_path / "repo", gate(SOUND), files={**FILES, ".gitignore": ".env\n", ".env": "dummy"})
    async with lab_of(repo, workspace=workspace) as lab:
        assert lab.workspace.kind == workspace
        hostile = "mkdir -p $(printf 'd/%.0s' $(seq 1200)); chmod 0 d/d db; mkfifo pipe"
        result = await sh(lab, f"pwd; test ! -e .env; echo changed > README.md; {hostile}")
        assert (result.code, result.stdout.decode().strip()) == (0, str(repo.path))
        assert (await sh(lab, "cat README.md")).stdout == b"# App\n"
        assert not list((tmp_path / "tmp").glob("*/tree-*"))
    assert not list((tmp_path / "tmp").iterdir())
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    "conditions", [{"workspace": "overlay"}, {"workspace": "clone"}, {"unsafe": True}], ids=str
)
async def test_editable_installs_and_workspace_links_see_the_candidates_code(tmp_path, conditions):
    script = (
        "python -c 'import shop; assert shop.OK'; grep -q fine node_modules/ui/index.js; mkdir"
        " node_modules/.cache"
    )
    files = {"src/shop.py": "OK = True\n", "src/ui/index.js": "fine\n", ".gitignore": ".venv\nnode_modules\n"}
    repo = project(tmp_path / "repo", gate(script, surface="src/**"), files=files)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / ".venv"], check=True)
    (next(repo.path.glob(".venv/lib/python*/site-packages")) / "shop.pth").write_text(f"{repo.path}/src\n")
    (repo.path / "node_modules").mkdir()
    (repo.path / "node_modules/ui").symlink_to("../src/ui")
    async with lab_of(repo, **conditions) as lab:
        assert (await judged(lab, change({"src/shop.py": "OK = False\n"}))).outcome == "caught"
        assert (await judged(lab, change({"src/ui/index.js": "broken\n"}))).outcome == "caught"
        hidden = await judged(lab, change({"src/a.js": "a\n", "node_modules/ui2/a.js": "a\n"}))
        assert hidden.outcome == "invalid"
    assert os.listdir(repo.path / "node_modules") == ["ui"]


async def test_toolchains_under_home_are_lent_narrowly(tmp_path):
    home = Path.home()
    for name, text in {
        ".cargo/bin/tool": "#!/bin/sh\ncat $(dirname $0)/../lib/data\n",
        ".cargo/lib/data": "one\n",
        ".cargo/credentials.toml": "dummy",
        ".local/share/pipx/venvs/x/bin/linked": "#!/bin/sh\necho two\n",
        ".local/share/keyrings/login": "dummy",
        ".pyenv/bin/pyenv": f"#!/bin/sh\necho {home}/.pyenv/versions/9\n",
        ".pyenv/shims/snake": "#!/bin/sh\nexit 1\n",
        ".pyenv/versions/9/bin/snake": "#!/bin/sh\necho three\n",
        "dummy-note": "dummy",
    }.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
        (home / name).chmod(0o755)
    (home / ".local/bin").mkdir()
    (home / ".local/bin/linked").symlink_to(home / ".local/share/pipx/venvs/x/bin/linked")
    path = f"{home}/.cargo/bin:{home}/.local/bin:{home}/.pyenv/shims:{home}:/usr/bin:/bin"
    async with lab_of(project(tmp_path / "repo", gate(SOUND)), path=path) as lab:
        assert (await sh(lab, "bash -ec 'tool; linked; snake'")).stdout == b"one\ntwo\nthree\n"
        assert (await sh(lab, f"grep -rl dummy {home} || true")).stdout == b""


@pytest.mark.parametrize(
    "script", ["head -c 20000000 /dev/zero > big", "seq 3000 | xargs touch"], ids=["bytes", "inodes"]
)
async def test_an_overlay_is_capped(tmp_path, script):
    repo = project(tmp_path / "repo", gate(SOUND), limits={"diskMb": 8, "inodes": 500})
    async with lab_of(repo, workspace="overlay") as lab:
        assert (await sh(lab, f"{script} || true")).ending is Ending.LIMIT
        assert (await sh(lab, "touch small")).passed


async def test_an_ignored_toolchain_on_path_is_lent_whatever_its_name(tmp_path):
    files = {
        ".gitignore": "env\n",
        "env/pyvenv.cfg": "",
        "env/lib/data": "",
        "env/bin/tool": "#!/bin/sh\ncat env/lib/data",
    }
    repo = project(tmp_path / "repo", gate("tool"), files=FILES | files)
    (repo.path / "env/bin/tool").chmod(0o755)
    async with lab_of(repo, path=f"{repo.path}/env/bin:/usr/bin:/bin") as lab:
        assert lab.lent == ["env"]


async def test_a_candidate_that_trips_on_the_overlay_is_judged_in_a_plain_clone(tmp_path):
    async with lab_of(project(tmp_path / "repo", gate(MISSES_DELETIONS)), workspace="overlay") as lab:
        assert b"cross-device" in (await sh(lab, "git mv db old")).stderr
        assert (await judged(lab, change(setup=[["git", "mv", "db", "old"]]))).outcome == "defeat"


async def test_a_gate_that_trips_on_the_overlay_moves_the_run_to_plain_clones(tmp_path):
    async with lab_of(project(tmp_path / "repo", gate("git mv app moved"))) as lab:
        assert lab.workspace.kind == "clone"


async def test_a_link_in_place_of_a_lent_folder_is_never_mounted_on(tmp_path):
    files = {**FILES, ".gitignore": "node_modules\n", "app/node_modules/a": "a"}
    (tmp_path / "outside").mkdir()
    async with lab_of(project(tmp_path / "repo", gate(SOUND), files=files), workspace="clone") as lab:  # noqa: SIM117
        async with lab.workspace.fresh(lab.full) as tree:
            await tree.run(["sh", "-ec", f"mv app app2; ln -s {tmp_path}/outside app"], timeout=30)
            assert "link" in (await tree.run(["true"], timeout=30)).reason
    assert not list((tmp_path / "outside").iterdir())


STEPS = [
    "echo more >> db/001.sql",
    "echo new > db/new.sql",
    "rm -f db/001.sql",
    "rm -rf db",
    "chmod +x db/*",
    "touch db/*",
    "rm -rf db; mkdir db; echo other > db/sub",
    "rm -rf db/sub; echo file > db/sub",
    "ln -sfn ../app db/sub2",
    "mv db/sub db/moved",
    "git mv db old",
    "git add -A",
    "git commit -qam step",
    "git stash -q",
    "echo x >> README.md",
    "git update-index --assume-unchanged db/001.sql",
    "echo '*' > db/.gitignore",
    "mkfifo db/pipe",
    "git rm -rq --cached db",
    "cp db/001.sql t; rm db/001.sql; mv t db/001.sql",
]


@pytest.mark.parametrize("stage", ["ci", "local"])
async def test_both_workspaces_give_the_same_outcome(tmp_path, stage):
    script = "git diff --quiet --diff-filter=M origin/main -- db"
    repo = project(tmp_path / "repo", gate(script), files={**FILES, "db/sub/002.sql": "two\n"}, stage=stage)
    chance, outcomes = random.Random(stage), set()
    async with lab_of(repo, workspace="overlay", path=PATH) as lab:
        for _ in range(20):
            steps = "; ".join(chance.choices(STEPS, k=chance.randint(1, 3)))
            written = chance.choice(
                [change(setup=[["sh", "-ec", steps]])] * 4
                + [change({chance.choice(["db/001.sql", "db/sub/x y"]): steps})]
            )
            candidate = parse_candidate(written, origin="file", source="test")
            overlay, plain = [await judge(lab, candidate, Rigour(plain=plain)) for plain in (False, True)]
            assert (overlay.outcome, overlay.paths) == (plain.outcome, plain.paths), steps
            outcomes.add(overlay.outcome)
    assert len(outcomes) >= 3


def test_an_abandoned_scratch_folder_is_cleared_and_a_live_one_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / f"{PREFIX}dead/deep").mkdir(parents=True)
    with scratch_folder() as first, scratch_folder() as second:
        assert set(tmp_path.iterdir()) == {first, second}
    assert not list(tmp_path.iterdir())
