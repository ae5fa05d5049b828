"""Parts of a rule that apply to nothing, and the limits on what the gate reads."""

import pytest
from gate_fuzzing.suites.errors import UserError
from gate_fuzzing.suites.gates.local import LocalGate, objects, worktree
from support import Repo

FILES = {
    "migrations/001.sql": "",
    "app/db/schema.sql": "",
    "tests/test_a.py": "def test_a(): ...\n",
    "CHANGELOG.md": "",
    "ruff.toml": "",
    "pyproject.toml": "[tool.ruff.lint]\nselect = []\n",
    "package.json": '{"scripts": {"test": "a"}, "devDependencies": {"prettier": "3"}}',
}
WARNED = {
    "frozen: [migration/**]\nallow: [add]": "Did you mean `migrations/**`",
    "frozen: [ruff.toml, migratoins/**]": "Did you mean `migrations/**`",
    "frozen: [pyprojet.toml]": "Did you mean `pyproject.toml`",
    "frozen: [db/*.sql]": "Did you mean `**/db/*.sql`",
    "frozen: [**/*.proto]": "matches no file",
    "frozen: [other/]": "matches no file",
    "frozen: [other.sql]\nallow: [add]": "matches no file",
    "appendOnly: [CHANGELOG.md, app/db/shema.sql]": "Did you mean `app/db/schema.sql`",
    "appliesTo: [app/**]\nrequires: [changelog.md]": "Did you mean `CHANGELOG.md`",
    "appliesTo: [app/**]\nforbid: x\nexcept: [**/*.sql]": "covers every file",
    "appliesTo: [tests/**]\nkeep: func Test": "nothing to keep",
    "frozenKeys: [pyproject.toml#tool.ruf]": "Did you mean `tool.ruff`",
    "frozenKeys: [pyproject.toml#ruff.lint]": "Did you mean `tool.ruff.lint`",
    "frozenKeys: [package.json#script.*]": "Did you mean `scripts.*`",
    "frozenKeys: [packages.json#scripts]": "Did you mean `package.json`",
    "forbidPath: ^/dist": "no path starts",
    "appliesTo: [app/**]\nforbid: $HOME": "never matches",
    "appliesTo: [app/**]\nforbid: a[[:space:]]b": "no classes",
    "appliesTo: [app/**]\nforbid: \\Adrop": "plain text",
    "frozen: [ruff.toml]\n---\nforbid: x\n": "below the header",
}
SILENT = [
    "frozen: [**/jest.config.*, **/*leaks.toml, **/.tests/**]",
    "appliesTo: [**/.gitattributes]\nforbid: binary",
    "frozen: [**/.ruff.toml, **/conftest.py, schema.sql, pytest{.py,/__init__.py}]",
    "frozen: [tests/**, test/**]\nallow: [add]\nexcept: [tests/new.md]",
    "frozenKeys: [**/pyproject.toml#tool.mypy, **/setup.cfg#flake8, package.json#prettier]",
    "appliesTo: [tests/**]\nkeep: def test_\\w+\nforbid: [^a$b]\\$x|a$|^b\nrequires: [news/*.md]",
    "frozen: [ruff.toml]\n---\n```\nforbid: x\n```\n",
]


@pytest.fixture(scope="module")
def warnings(tmp_path_factory):
    headers = [*WARNED, *SILENT]
    rules = {f".adlc/gate-rules/r{n}.md": f"---\n{header}\n---\n" for n, header in enumerate(headers)}
    with LocalGate(Repo(tmp_path_factory.mktemp("idle"), FILES | rules).path) as gate:
        found = gate.run("HEAD", None).warnings
    return {
        header: [one for one in found if one.startswith((f"rule r{n}:", f"rule r{n},"))]
        for n, header in enumerate(headers)
    }


@pytest.mark.parametrize(("header", "message"), WARNED.items())
def test_a_part_that_applies_to_nothing_is_named(warnings, header, message):
    [warning] = warnings[header]
    assert message in warning


@pytest.mark.parametrize("header", SILENT)
def test_a_guard_against_what_must_never_appear_draws_no_word(warnings, header):
    assert warnings[header] == []


def test_a_large_file_on_disk_is_compared_but_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr(worktree, "MAX_BYTES", 100)
    rule = "---\nfrozen: [same]\nforbid: x\nappliesTo: [new]\n---\n"
    repo = Repo(tmp_path, {".adlc/gate-rules/r.md": rule, "same": "a" * 200})
    repo.write({"new": "a" * 201})
    with LocalGate(repo.path) as gate:
        [found] = gate.run("HEAD", None, work_tree=True).findings
        assert (found.path, "too large" in found.message) == ("new", True)
    monkeypatch.setattr(objects, "MAX_BYTES", 10)
    with LocalGate(repo.path) as gate, pytest.raises(UserError, match="over the limit"):
        gate.run("HEAD", None)
