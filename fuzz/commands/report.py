"""`gate-fuzzing report`: render a saved result."""

from pathlib import Path

import click

from .options import PATH, json_option, report_option


@click.command()
@click.argument("path", type=PATH, metavar="RESULT.json")
@report_option
@json_option
def command(path: Path, reports: tuple[str, ...], as_json: bool) -> int:
    """Render the result that `gate-fuzzing --json` saved in RESULT.json.

    It needs no repository and runs no gate. It exits as that run did.
    """
    from ..reports.files import parse_requests
    from ..reports.saved import load_result
    from ..tasks.search import present

    requests = parse_requests(reports, as_json=as_json, inputs=[path])
    return present(load_result(path), requests, as_json=as_json)
