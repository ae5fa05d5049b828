"""Prints each folder of the checkout whose package this environment holds as a copy, and not as a link."""

import json
import os
from importlib.metadata import distributions
from urllib.parse import unquote, urlparse

for one in distributions():
    origin = json.loads(one.read_text("direct_url.json") or "{}")
    path = os.path.relpath(unquote(urlparse(origin.get("url", "")).path) or "/")
    if "dir_info" in origin and not origin["dir_info"].get("editable") and not path.startswith(".."):
        print(f"./{path}")
