"""The suite's JSON Schema, for editors. `python -m gate_fuzzing.suites.draft.schema` prints it."""

import json
from typing import Any

import msgspec

from ..claims import BUILTIN_CLAIMS, claim_named
from ..load import MAX_GATES
from ..model import VERSION, Suite


def suite_schema() -> dict[str, Any]:
    """The schema of the types, plus each rule of the loader that JSON Schema can express."""
    types = msgspec.json.schema(Suite)["$defs"]
    suite, gate, options = types.pop("Suite"), types["Gate"]["properties"], types.pop("Options")
    suite["properties"]["version"]["maximum"] = VERSION
    suite["properties"]["gates"] |= {"minItems": 1, "maxItems": MAX_GATES}
    types["Accept"]["anyOf"] = [{"required": ["strategy"]}, {"required": ["id"]}]
    gate["claims"]["items"]["examples"] = list(BUILTIN_CLAIMS)

    def taking(keys: tuple[str, ...]) -> dict[str, Any]:
        return {**options, "properties": {key: options["properties"][key] for key in keys}}

    gate["contract"]["properties"] = {name: taking(claim.options) for name, claim in BUILTIN_CLAIMS.items()}
    gate["contract"]["additionalProperties"] = taking(claim_named("").options)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **suite, "$defs": types}


def schema_text() -> str:
    return json.dumps(suite_schema(), indent=2, default=msgspec.to_builtins) + "\n"


if __name__ == "__main__":
    print(schema_text(), end="")
