import json
from types import SimpleNamespace

import pytest
from gate_fuzzing.fuzz.cli import main
from model_servers import ModelServer
from support import PATH, Repo


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """The real command line, in this process so that each SDK is imported once. Returns the JSON result."""
    monkeypatch.setenv("PATH", PATH)

    def run(files, script, *flags, wires=("openai",), builtin=False):
        path = tmp_path / "repo"
        repo = Repo(path) if path.exists() else Repo(path, files)
        monkeypatch.chdir(path)
        with ModelServer(script) as server, monkeypatch.context() as patch:
            for name, value in server.env(*wires).items():
                patch.setenv(name, value)
            # Seed 0 picks the canary that misses a deleted file.
            fixed = ["--json", "--seed", "0", "--witness-trials", "1", *([] if builtin else ["--no-builtin"])]
            code = main([*fixed, *map(str, flags)])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err, calls=server.calls, repo=repo, **json.loads(out))

    return run
