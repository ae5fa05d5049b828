"""Reading candidates from a file."""

from collections.abc import Iterator
from pathlib import Path

from ..suites.reading import MIB, parse_json, read_text
from ..witnesses.candidate import Candidate, parse_candidate


def read_candidates(path: Path) -> Iterator[Candidate]:
    """The candidates of a JSON array or of JSON Lines."""
    text = read_text(path, what="the candidates file", limit=256 * MIB)
    if text.lstrip().startswith("["):
        items = parse_json(text, source=str(path))
    else:
        items = [parse_json(line, source=str(path)) for line in text.split("\n") if line.strip()]
    for number, item in enumerate(items, 1):
        yield parse_candidate(item, origin="file", source=f"{path}: candidate {number}")
