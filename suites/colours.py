"""The escape codes with which a tool colours its output."""

import re


def without_colours(text: str) -> str:
    return re.sub(r"\x1b\[[\d;]*m", "", text)
