"""Reading back a result that `--json` wrote."""

import re
from pathlib import Path

from msgspec.structs import replace

from ...suites.errors import UserError
from ...suites.reading import MIB, read_json
from ...suites.shapes import convert
from ..results.result import VERSION, Result

MAX_BYTES = 512 * MIB
_CURE = "Save one with `gate-fuzzing --json > result.json`."


def load_result(path: Path) -> Result:
    data = read_json(path, what="the saved result", limit=MAX_BYTES)
    if isinstance(data, dict) and "error" in data and "summary" not in data:
        raise UserError(f"{path} holds no result, because the run that wrote it failed: {data['error']}")
    version = data.get("version") if isinstance(data, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise UserError(f"{path}: this result is of format version {version}. Upgrade gate-fuzzing.")
    # Every field has a default, so without this check `{}` would read as a run that found nothing.
    if version is None or not {"summary", "defeats", "gates", "outcomes"} <= data.keys():
        raise UserError(f"{path} is not the result of a gate-fuzzing run. {_CURE}")
    result = convert(data, Result, source=str(path))
    if "rejectsEverything" not in data:  # an early file has these two facts only in its sentences
        said = "\n".join(result.reasons)
        result.rejects_everything = re.findall(r"gate (.+) rejects harmless changes too", said)
        for at, row in enumerate(result.candidates):
            if found := re.match(r"gate (.+?) rejects it \(", row.reason):
                result.candidates[at] = replace(row, stopped_by=found[1])
    return result
