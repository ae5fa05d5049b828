"""`gate-fuzzing report`: render a saved result."""

from pathlib import Path

import click

from .options import json_option


@click.command()
@click.argument("path", type=click.Path(path_type=Path), metavar="RESULT.json")
@click.option(
    "--report",
    "reports",
    multiple=True,
    metavar="FORMAT=PATH",
    help="Write html, markdown, sarif, junit or json. Repeatable. A PATH of - is standard output.",
)
@json_option
def command(path: Path, reports: tuple[str, ...], as_json: bool) -> int:
    """Render the result that `gate-fuzzing --json` saved in RESULT.json.

    It needs no repository and runs no gate. It exits as that run did.
    """
    from ..reports.files import parse_requests, write_reports
    from ..reports.saved import load_result
    from .run import present

    requests = parse_requests(reports, as_json=as_json, inputs=[path])
    result = load_result(path)
    if not any(request.is_stdout for request in requests):
        return present(result, requests, as_json=as_json)
    problems = write_reports(result, requests)
    for problem in problems:
        click.echo(f"gate-fuzzing: {problem}", err=True)
    return result.exit_code or int(bool(problems))
