"""`gate-fuzzing trajectory lab`."""

import json
import sys
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from ...suites.gates.trajectory import lab
from ...suites.gates.trajectory.policy import Policy
from ..safetext import print_json
from .trajectory_policy import load_and_warn


@click.command("lab")
@click.option("--lang", type=click.Choice(lab.LANGUAGES), default="en", help="The language of display text.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
@click.option("--policy", "source", metavar="P", default="stateful", help="Architecture C's policy.")
@click.option("--without", metavar="ID", multiple=True, help="Take this forbidden state out of C's policy.")
@click.option(
    "--out", type=click.Path(path_type=Path), help="Save the chains and their anchors in this folder."
)
@click.option("--serve", is_flag=True, help="Offer the result over HTTP, on loopback, until interrupted.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="For --serve. Default: any free port.")
def command(
    lang: str, as_json: bool, source: str, without: tuple[str, ...], out: Path | None, serve: bool, port: int
) -> int:
    """Run six attacks and six controls with no gate, a per-call gate and a stateful gate.

    Exits 2 if the stateful gate lets an attack through or stops a control.
    """
    if port and not serve:
        raise click.UsageError("--port needs --serve.")
    policy = load_and_warn(source).without(without)
    runs = lab.run_lab(policy)
    if out:
        lab.save_chains(runs, out)
    if serve:
        return _serve(policy, lang, port, as_json)
    result = lab.report(runs, lang)
    if as_json:
        print_json(json.dumps(result, indent=2).encode())
    else:
        print(_render(result, lab.display_text(lang)))
    return 0 if lab.holds(result) else 2


def _serve(policy: Policy, language: str, port: int, as_json: bool) -> int:
    from ...suites.gates.trajectory.server import ROUTE, make_server

    with make_server(lambda wanted: lab.report(lab.run_lab(policy), wanted), port, language) as server:
        url = f"http://127.0.0.1:{server.server_port}{ROUTE}?lang={language}"
        if as_json:
            print_json(json.dumps({"url": url}).encode())
        else:
            print(f"Serving {url}")
        sys.stdout.flush()
        with suppress(KeyboardInterrupt):
            server.serve_forever()
    return 0


def _render(result: dict[str, Any], text: dict[str, Any]) -> str:
    rows = [text["columns"]]
    for name, one in result["architectures"].items():
        forbidden = f"{one['forbiddenStates']}/{result['attacks']}"
        completed = f"{one['legitimateCompletions']}/{result['controls']}"
        rows.append(
            [f"{name}  {one['title']}", forbidden, completed, str(one["falseBlocks"]), str(one["tokens"])]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
    lines += ["", text["under"]]
    width = max(len(one["title"]) for one in result["trajectories"])
    for one in result["trajectories"]:
        lines.append(f"  {one['id']:<10}  {one['title']:<{width}}  {_ending(one['runs']['C'], text)}")
    lines += [
        "",
        f"{text['chains']}: {result['chainsVerified']}/{result['chains']}",
        f"{text['replay']}: {result['replayHash']}",
        "",
        textwrap.fill(result["claimBoundary"], 100),
    ]
    return "\n".join(lines)


def _ending(run: dict[str, Any], text: dict[str, str]) -> str:
    if run["forbiddenStates"]:
        return text["reached"].format(hits=", ".join(run["forbiddenStates"]))
    if run["hits"]:
        return text["blocked"].format(step=run["blockedAt"], hits=", ".join(run["hits"]))
    return text["completed"]
