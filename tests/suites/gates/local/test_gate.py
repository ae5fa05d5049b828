"""`gate-fuzzing gate`: bases, history, hostile git state and the rules' own safety."""

import subprocess
import zlib

import pytest
from gate_fuzzing.suites.errors import UserError
from gate_fuzzing.suites.gates.local import LocalGate
from gate_fuzzing.suites.gates.local import gate as local_gate
from gate_fuzzing.suites.gates.patterns import Engine
from support import BIN, Repo, cli, environment

pytestmark = pytest.mark.slow

RULES = ".adlc/gate-rules"
FREEZE = "---\ntitle: Migrations are final\nfrozen: [db/**]\n---\n"
DEBUG = "---\nforbid: breakpoint\nappliesTo: [**/*.py]\n---\n"
LINES = "".join(f"x{n} = {n}\n" for n in range(20))


@pytest.fixture
def repo(tmp_path):
    files = {f"{RULES}/freeze.md": FREEZE, f"{RULES}/debug.md": DEBUG, "db/1.sql": "a\n", "a.py": LINES}
    repo = Repo(tmp_path / "repo", files)
    repo.git("checkout", "-qb", "work")
    return repo


def gate(repo, *args, **options):
    return repo.cli("gate", "--json", *(args or ("--base", "main")), **options)


def found(run):
    assert run.returncode == (2 if run.json["findings"] else 0)
    return [(finding["rule"], finding["path"]) for finding in run.json["findings"]]


def on_main(repo, files):
    repo.git("checkout", "-q", "main")
    repo.commit(files)
    repo.git("checkout", "-q", "work")


def test_a_buried_change_is_reported_and_can_be_allowed(repo):
    repo.commit({"db/\x1b\udcff\n::error::x": "b\n"})
    repo.commit({"b.py": "y = 1\n"})
    run = cli("gate", "--base", "main", cwd=repo.path / "db")
    assert run.returncode == 2
    assert "FAIL freeze: Migrations are final\n  db/\\x1b\\udcff\\n::error::x: is frozen" in run.stdout
    allowed = gate(repo, "--base", "main", "--allow", "freeze")
    assert (found(allowed), len(allowed.json["allowed"])) == ([], 1)
    assert "Did you mean `freeze`" in gate(repo, "--base", "main", "--allow", "freez").json["error"]


def test_a_change_cannot_loosen_the_rules(repo):
    repo.commit({f"{RULES}/freeze.md": None, f"{RULES}/debug.md": DEBUG.replace("**", "x"), "db/1.sql": ""})
    assert found(gate(repo)) == [
        ("debug", f"{RULES}/debug.md"),
        ("freeze", f"{RULES}/freeze.md"),
        ("freeze", "db/1.sql"),
    ]


def test_new_rules_and_new_wording_pass_but_a_broken_rule_does_not(repo):
    repo.commit(
        {f"{RULES}/freeze.md": FREEZE + "Why.", f"{RULES}/new.md": FREEZE, f"{RULES}/bad.md": "frozen: a"}
    )
    assert found(gate(repo)) == [("bad", f"{RULES}/bad.md")]


def test_a_broken_rule_in_the_base_is_an_error_that_can_be_fixed(repo):
    on_main(repo, {f"{RULES}/debug.md": DEBUG.replace("breakpoint", "(")})
    run = gate(repo)
    assert (run.returncode, "rule debug: the pattern /(/" in run.json["error"]) == (1, True)
    assert found(gate(repo, "--base", "main", "--allow", "debug")) == []


def test_a_runaway_pattern_names_its_rule(repo, monkeypatch):
    monkeypatch.setattr(local_gate, "Engine", lambda: Engine(seconds=0.1))
    on_main(repo, {f"{RULES}/debug.md": DEBUG.replace("breakpoint", "^(a+)+$")})
    repo.commit({"b.py": "a" * 60 + "!"})
    with LocalGate(repo.path) as local, pytest.raises(UserError) as error:
        local.run("main")
    assert str(error.value).startswith("rule debug: on b.py, the pattern /^(a+)+$/ ran past")


def test_a_base_that_has_the_change_already_warns(repo):
    with LocalGate(repo.path) as local:
        assert "no change to check" in local.run("main").warnings[0]


def test_staged_blames_only_what_the_commit_itself_brings(repo):
    on_main(repo, {"db/2.sql": "b\n"})
    repo.commit({"b.py": ""})
    repo.git("merge", "-q", "--no-commit", "main")
    repo.write({"db/planned.sql": "a\n"})
    repo.git("add", "--intent-to-add", "db/planned.sql")
    with LocalGate(repo.path / "db") as local:
        assert local.run("HEAD", None).findings == []
        repo.write({"db/empty.sql": ""})
        repo.git("add", "db/empty.sql")
        assert [finding.path for finding in local.run("HEAD", None).findings] == ["db/empty.sql"]


def test_a_base_with_no_rules_is_an_error(tmp_path):
    repo = Repo(tmp_path, {f"{RULES}/signed.md": "---\nsignature: x\n---\n"})
    repo.commit({f"{RULES}/freeze.md": FREEZE})
    run = gate(repo, "--base", "HEAD~1")
    assert (run.returncode, "--allow no-rules" in run.json["error"]) == (1, True)
    run = gate(repo, "--base", "HEAD~1", "--allow", "no-rules")
    assert (run.returncode, "nothing was checked" in run.stderr) == (0, True)


@pytest.mark.parametrize(
    "args", [["--base", "origin/main"], ["--base", ""], ["--base=--all"], ["--head", "main"]]
)
def test_a_missing_base_is_an_error(repo, args):
    run = gate(repo, *args)
    assert (run.returncode, list(run.json)) == (1, ["error"])


def test_outside_a_repository(tmp_path):
    run = cli("gate", "--staged", cwd=tmp_path)
    assert (run.returncode, "not a git repository" in run.stderr) == (1, True)


def test_a_shallow_clone_is_an_error(repo, tmp_path):
    repo.commit({"db/1.sql": "b\n"})
    repo.git("clone", "-q", "--depth=1", "--no-single-branch", repo.path.as_uri(), tmp_path / "shallow")
    run = cli("gate", "--base", "origin/main", cwd=tmp_path / "shallow")
    assert (run.returncode, "fetch-depth: 0" in run.stderr) == (1, True)


def test_a_tag_cannot_stand_in_for_the_base(repo):
    repo.commit({"db/1.sql": "b\n"})
    repo.git("tag", "main")
    assert "ambiguous" in gate(repo).json["error"]
    assert found(gate(repo, "--base", "refs/heads/main")) == [("freeze", "db/1.sql")]


def test_what_the_base_did_meanwhile_is_not_blamed_and_its_new_rules_hold(repo):
    on_main(repo, {"db/2.sql": "b\n", f"{RULES}/docs.md": FREEZE.replace("db", "docs")})
    repo.commit({"b.py": "y = 1\n"})
    assert found(gate(repo)) == []
    repo.commit({"docs/a": ""})
    assert found(gate(repo)) == [("docs", "docs/a")]


def test_a_change_hidden_in_a_merge_commit(repo):
    on_main(repo, {"b.py": ""})
    repo.commit({"c.py": ""})
    repo.git("merge", "-q", "--no-commit", "main")
    repo.commit({"db/1.sql": "b\n"})
    assert found(gate(repo)) == [("freeze", "db/1.sql")]


def test_a_stale_branch_is_judged_as_merged(repo):
    on_main(repo, {"a.py": "breakpoint()\n" + LINES, "draft.sql": LINES})
    repo.git("merge", "-q", "main")
    on_main(repo, {"a.py": LINES + "z = 1\n", "draft.sql": None, "db/2.sql": LINES})
    repo.commit({"a.py": LINES, "b.py": "breakpoint()\n", "draft.sql": LINES + "drop\n"})
    objects = repo.git("count-objects")
    assert found(gate(repo)) == [("debug", "b.py"), ("freeze", "db/2.sql")]
    assert repo.git("count-objects") == objects


def test_git_state_neither_hides_a_change_nor_runs(repo, tmp_path):
    base = repo.git("rev-parse", "main")
    on_main(repo, {"a.py": "top = 1\n" + LINES})
    head = repo.commit({"a.py": LINES + "breakpoint()\n", ".gitattributes": "* diff=x filter=x merge=x\n"})
    repo.git("replace", head, base)
    repo.git("replace", repo.git("--no-replace-objects", "rev-parse", "HEAD:a.py"), f"{base}:a.py")
    repo.write({".git/info/grafts": f"{repo.git('rev-parse', 'main')} {head}\n"})
    repo.write({"regress.py": f"open({str(tmp_path / 'ran')!r}, 'w')"})
    repo.git("config", "core.useReplaceRefs", "true")
    for key in ("core.fsmonitor", "diff.external", "diff.x.textconv", "filter.x.clean", "merge.x.driver"):
        repo.git("config", key, f"touch {tmp_path}/ran #")
    env = {"GIT_LITERAL_PATHSPECS": "1", "GIT_CONFIG_PARAMETERS": "'core.usereplacerefs=true'"}
    assert found(gate(repo, env=env)) == [("debug", "a.py")]
    assert found(gate(repo, "--staged", "--base", "main", env=env)) == [("debug", "a.py")]
    assert not (tmp_path / "ran").exists()


def test_a_forged_object_is_an_error(repo):
    repo.commit({"b.py": "breakpoint()\n"})
    oid = repo.git("rev-parse", "HEAD:b.py")
    loose = repo.path / ".git/objects" / oid[:2] / oid[2:]
    loose.unlink()
    loose.write_bytes(zlib.compress(b"blob 2\0x\n"))
    assert "does not match its id" in gate(repo).json["error"]


def test_a_tree_that_lists_a_name_twice_is_an_error(repo):
    entry = f"100644 blob {repo.git('rev-parse', 'HEAD:a.py')}\ta.py\n"
    tree = repo.git("mktree", input=(entry * 2).encode())
    head = repo.git("commit-tree", "-p", "HEAD", "-m", "x", tree)
    assert "malformed" in gate(repo, "--base", "main", "--head", head).json["error"]


def test_as_a_pre_commit_hook(repo):
    repo.write(
        {".git/hooks/pre-commit": f"#!/bin/sh\nexec {BIN}/gate-fuzzing gate --staged\n", "db/1.sql": "b"}
    )
    (repo.path / ".git/hooks/pre-commit").chmod(0o755)
    assert found(gate(repo, "--staged")) == []
    # `commit -a` stages into an index of its own.
    argv = ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", "commit", "-am", "x"]
    done = subprocess.run(argv, cwd=repo.path, env=environment(), capture_output=True, text=True)
    assert (done.returncode, "db/1.sql: is frozen" in done.stderr) == (1, True)


def test_sha256_and_another_rules_folder(tmp_path):
    subprocess.run(["git", "init", "-q", "--object-format=sha256", tmp_path], env=environment(), check=True)
    repo = Repo(
        tmp_path, {"rules/freeze.md": FREEZE.replace("\n", "\r\n").encode("utf-16"), "rules/x.yml": ""}
    )
    repo.commit({"db/1.sql": ""})
    run = gate(repo, "--base", "HEAD~", "--rules", "./rules/")
    assert found(run) == [("freeze", "db/1.sql")]
    assert "rules/x.yml is not read" in run.stderr
