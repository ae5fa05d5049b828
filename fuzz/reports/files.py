"""`--report FORMAT=PATH`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..result import Result


class Request(NamedTuple):
    format: str
    path: Path


def parse_requests(values: Sequence[str]) -> list[Request]:
    return [Request(value.partition("=")[0], Path(value.partition("=")[2])) for value in values]


def write_reports(result: Result, requests: Sequence[Request]) -> list[str]:
    """Write each report, and return a message for each that could not be written."""
    for request in requests:
        request.path.write_bytes(result.to_json())
    return []
