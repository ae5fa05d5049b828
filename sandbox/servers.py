"""Running a command beside servers. They share its sandbox, so they use its loopback and die with it."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .process import Ending, Result

_FAILED = "gate-fuzzing: the service"
_FAILURE = re.compile(f"^{_FAILED} (.*)$", re.M)
_NO_VERDICT = 126
_STOP_SECONDS = 10
_FUNCTIONS = f"""fail() {{
  tail -n 20 "$3" >&2; printf '\\n{_FAILED} %s %s\\n' "$1" "$2" >&2; exit {_NO_VERDICT}
}}
clock() {{ read now rest < /proc/uptime; now=${{now%.*}}; }}
"""
_START = """[ -d {data} ] || {{ mkdir -p {parent} && cp -R {seed} {data}; }} 2> {log} ||
  fail {name} 'got no folder for its data' {log}
{run} < /dev/null > {log} 2>&1 &
{pid}=$!
"""
_AWAIT = """clock; deadline=$((now + {seconds}))
until timeout {seconds} {ready} < /dev/null > {log}.ready 2>&1; do
  [ $? != 127 ] || fail {name} 'has a readiness check whose program is missing' {log}.ready
  kill -0 ${pid} 2> /dev/null || fail {name} 'ended before it was ready' {log}
  clock; [ $now -le $deadline ] || fail {name} 'was not ready after {seconds} s' {log}
  sleep 0.02
done
"""
_CHECK = "[ $code = 0 ] || kill -0 ${pid} 2> /dev/null || fail {name} 'ended while the command ran' {log}\n"
# An orderly stop keeps the data for the next command in the same tree.
_STOP = f"""kill -{{stop}} ${{pid}} 2> /dev/null
(sleep {_STOP_SECONDS}; kill -KILL ${{pid}}) > /dev/null 2>&1 &
wait ${{pid}} 2> /dev/null
"""


@dataclass(frozen=True)
class Server:
    name: str
    run: Sequence[str]
    """It stays in the foreground."""
    ready: Sequence[str]
    """Passes once the server can be used."""
    env: Mapping[str, str]
    seed: Path
    data: Path
    """The first command in a tree copies `seed` here."""
    stop: str
    """The name of the signal that stops it."""
    seconds: int
    """How long it may take to get ready."""


def beside(servers: Sequence[Server], argv: Sequence[str], top: Path) -> list[str]:
    """A command that starts `servers` in the folder `top`, waits for them, and then runs `argv`."""
    words = [_words(server, number) for number, server in enumerate(servers)]

    def each(part: str) -> str:
        return "".join(part.format(**one) for one in words)

    start = f'here=$PWD; cd {shlex.quote(str(top))}\n{each(_START + _AWAIT)}cd "$here"\n'
    script = f'{_FUNCTIONS}{start}(exec "$@"); code=$?\n{each(_CHECK)}{each(_STOP)}exit $code'
    return ["/bin/sh", "-c", script, "sh", *argv]


def blamed(result: Result) -> Result:
    """The result of a `beside` command. If a server failed, the command's own exit code means nothing."""
    found = _FAILURE.findall(result.stderr[-1000:].decode(errors="replace"))
    if result.code == _NO_VERDICT and found:
        return replace(result, ending=Ending.SERVICE, reason=f"the service {found[-1]}")
    return result


def _words(server: Server, number: int) -> dict[str, object]:
    env = ["env", *(f"{name}={value}" for name, value in server.env.items())]
    paths = {"data": server.data, "parent": server.data.parent, "seed": server.seed}
    return {
        **{key: shlex.quote(str(path)) for key, path in paths.items()},
        "name": shlex.quote(server.name),
        "run": shlex.join([*env, *server.run]),
        "ready": shlex.join([*env, *server.ready]),
        "log": f"/tmp/.service-{number}.log",
        "pid": f"service_{number}",
        "stop": server.stop,
        "seconds": server.seconds,
    }
