"""How to close a hole, by strategy. An operator may say something more exact."""

import tomllib
from pathlib import Path

_ADVICE: dict[str, str] = tomllib.loads((Path(__file__).parent / "data/advice.toml").read_text())


def advice_for(strategy: str) -> str:
    return _ADVICE.get(strategy, _ADVICE["novel"])
