"""Starts pre-commit in the sandbox. It runs in the hooks' own environment, beside its table `hooks.json`.

Without a table, the hooks' repositories were cloned. With one, each hook in the checkout's configuration is
given its definition and its installed package. That file is read on every run, so a change to it counts.
"""

import json
import os
import shlex
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import yaml

HERE = os.path.dirname(os.path.abspath(__file__))
CANNOT_RUN = 127


def local_hooks(config: Any, table: Any) -> Iterator[Any]:
    for repo in config["repos"]:
        for hook in repo["hooks"]:
            key = " ".join([repo["repo"], str(repo.get("rev", "")), hook["id"]])
            if key not in table and hook.get("language") in ("system", "script", "pygrep", "fail"):
                yield hook
            elif key not in table:
                print(f"the hook {key} is not installed", file=sys.stderr)
                sys.exit(CANNOT_RUN)
            elif table[key] is not None:
                yield installed(table[key]["definition"] | hook, table[key]["programs"])


def installed(hook: Any, programs: str) -> Any:
    if not programs:
        return hook
    path = shlex.quote(f"PATH={os.path.join(HERE, programs)}:{os.environ['PATH']}")
    kept = {key: hook[key] for key in hook.keys() - {"additional_dependencies", "language_version"}}
    return kept | {"language": "system", "entry": f"env {path} {hook['entry']}"}


def main(arguments: list[str]) -> None:
    os.environ["PRE_COMMIT_HOME"] = os.path.join(HERE, "cloned")
    if os.path.exists(os.path.join(HERE, "hooks.json")):
        os.environ["PRE_COMMIT_HOME"] = home = tempfile.mkdtemp()
        with open(os.path.join(HERE, "hooks.json")) as table, open(".pre-commit-config.yaml", "rb") as file:
            config = yaml.safe_load(file)
            config["repos"] = [{"repo": "local", "hooks": list(local_hooks(config, json.load(table)))}]
        with open(os.path.join(home, "config.yaml"), "w") as copy:
            yaml.safe_dump(config, copy)
        arguments = [*(arguments[:1] or ["run"]), "--config", copy.name, *arguments[1:]]
    os.execv(sys.executable, [sys.executable, "-I", "-m", "pre_commit", *arguments])


if __name__ == "__main__":
    main(sys.argv[1:])
