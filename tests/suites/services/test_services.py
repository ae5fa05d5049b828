"""Finding a known service's programs, and mistakes in a suite's services and checkout."""

import pytest
from gate_fuzzing.suites import services
from gate_fuzzing.suites.errors import UserError
from gate_fuzzing.suites.load import parse_suite
from gate_fuzzing.suites.model import Service
from msgspec.structs import replace

POSTGRES = {"kind": "postgresql"}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Looks for PostgreSQL under tmp_path alone, and makes dummy programs there."""
    kind = replace(services.kinds()["postgresql"], folders=(f"{tmp_path}/*/bin",))
    monkeypatch.setitem(services.kinds(), "postgresql", kind)

    def make(version, programs=kind.programs):
        folder = tmp_path / version / "bin"
        folder.mkdir(parents=True)
        for name in programs:
            (folder / name).touch(0o755)
        return str(folder)

    return make


def test_the_version_asked_for_is_taken_or_else_the_one_on_path_or_else_the_newest(install):
    old, usual, newest = map(install, ("9.6", "14", "16"))
    install("17", ["pg_isready"])

    def found(version, path=""):
        return services.programs_folder("db", Service(kind="postgresql", version=version), path)

    assert [found("9", usual), found("15", usual), found("", usual), found("15")] == [
        old,
        usual,
        usual,
        newest,
    ]


def test_a_missing_program_names_the_package(install):
    with pytest.raises(UserError, match=r"the service db needs .*initdb.* install -y postgresql"):
        services.programs_folder("db", Service(kind="postgresql"), "")


@pytest.mark.parametrize(
    ("suite", "gate", "said"),
    [
        ({"services": {"db": {"kind": "postgres"}}}, {}, "services.db.kind.*Did you mean 'postgresql'"),
        ({"services": {"db": {}}}, {}, "it has no command"),
        ({"services": {"db": {"run": ["serve"]}}}, {}, "nothing tells when it is ready"),
        ({"services": {"db": {"run": "serve it"}}}, {}, "A command is a list of words"),
        ({"services": {"db": POSTGRES | {"port": 80}}}, {}, "1024"),
        ({"services": {"../db": POSTGRES}}, {}, "services"),
        ({"services": {"db": POSTGRES | {"hosts": ["a\n"]}}}, {}, "hosts"),
        ({"services": {"db": POSTGRES}}, {"services": ["bd"]}, "no service is named 'bd'. Did you mean 'db'"),
        ({"services": {"a": POSTGRES, "b": POSTGRES}}, {"services": ["a", "b"]}, "shares its port"),
        ({"checkout": "github"}, {}, "checkout: 'github' is not allowed"),
        ({"checkout": {"system": "github", "deph": 1}}, {}, "unknown key 'deph'. Did you mean 'depth'"),
        ({}, {"checkout": {"system": "gitlab", "event": "merge_group"}}, "gitlab has no such event"),
        ({"checkout": {"system": "github", "event": "push", "ref": "merge"}}, {}, "checkout.ref"),
        ({"checkout": {"system": "github"}, "stage": "local"}, {}, 'Write "full" or "shallow"'),
    ],
)
def test_a_mistake_is_named(suite, gate, said):
    with pytest.raises(UserError, match=said):
        parse_suite({"gates": [{"name": "one", "run": ["true"], **gate}], **suite}, source="suite")
