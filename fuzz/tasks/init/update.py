"""`init --update`: a new draft, merged with the user's edits to the old one.

The suite's `drafted` holds a digest of each value that `init` wrote. A value that differs is the user's.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ....suites.draft.render import as_document
from ....suites.model import Suite

Document = dict[str, Any]
_TOP = ""
_NOT_MERGED = ("gates", "drafted", "name")
_SETTINGS = ("stage", "dependencies", "prepare", "expose", "limits")
_CLAIM_KEYS = ("claims", "surface", "contract")
# Tables in which the user's entries and the draft's can stand side by side.
_BY_ENTRY = ("env", "services", "pipeline")


@dataclass
class Updated:
    document: Document
    changes: list[str] = field(default_factory=list)


def stamped(document: Document) -> Document:
    """The draft, with the digests of its values."""
    parts = {_TOP: document} | {gate["name"]: gate for gate in document["gates"]}
    return document | {"drafted": {name: _stamp(part) for name, part in parts.items()}}


def users_settings(suite: Suite) -> Suite:
    """What the new draft must be tried with: the variables, and the settings that the user has edited."""
    document, base = as_document(suite), _digests(suite.drafted.get(_TOP, ""))
    own = {key: getattr(suite, key) for key in _SETTINGS if base.get(key) != _digest(document, key)}
    return Suite(gates=(), env=suite.env, install=suite.install, **own)


def merge(old: Document, new: Document, failing: Sequence[Document]) -> Updated:
    """`failing` are gates that the pipeline has, but that do not pass here now."""
    stamps = {name: _digests(text) for name, text in old.get("drafted", {}).items()}
    updated, base = Updated({}), stamps.pop(_TOP, {})
    top = _merged("the suite", old, new, base, updated)
    # The user's settings were handed to the new draft. Left out of its digests, they stay the user's.
    own = [key for key in _SETTINGS if base.get(key) != _digest(old, key)]
    fresh, gates, drafted = list(new["gates"]), [], {_TOP: _stamp({k: new[k] for k in new if k not in own})}
    if "drafted" not in old and top["checkout"] != new["checkout"]:
        fresh = [gate | {"checkout": gate.get("checkout", new["checkout"])} for gate in fresh]
    still_in_ci = [
        name for name in stamps if any(_agree(stamps[name], _bare(one), ("run", "cwd")) for one in failing)
    ]
    originals = _originals(old["gates"], stamps)
    successors = _successors(stamps, fresh)
    for gate in old["gates"]:
        name, original = gate["name"], originals.get(gate["name"])
        if original is None:
            # The user wrote it. A drafted gate with the same command would only repeat it.
            fresh = [one for one in fresh if _bare(one) != _bare(gate)]
            gates.append(gate)
        elif successor := successors.get(original):
            gates.append({"name": name} | _merged(name, gate, successor, stamps[original], updated))
            drafted[name] = _stamp(successor)
        elif original in still_in_ci or _digests(_stamp(gate)) != stamps[original]:
            why = "it fails here" if original in still_in_ci else "you have edited it"
            updated.changes.append(f"{name}: kept, although it is not in the new draft, because {why}")
            gates.append(gate)
            drafted[name] = old["drafted"][original]
        else:
            updated.changes.append(f"{name}: removed, because the pipeline no longer runs it")
    # A gate that the user has deleted stays deleted, for as long as the pipeline has it.
    drafted |= {name: _stamp(one) for name, one in successors.items() if name not in originals.values()}
    for gate in (one for one in fresh if one not in successors.values()):
        taken = [*drafted, *(one["name"] for one in gates)]
        names = (f"{gate['name']}-{n}" if n > 1 else gate["name"] for n in range(1, len(taken) + 2))
        gates.append(gate | {"name": (name := next(one for one in names if one not in taken))})
        drafted[name] = _stamp(gate)
        updated.changes.append(f"{name}: added")
    updated.document = _with_references_met(top | {"gates": gates}, old, new) | {"drafted": drafted}
    return updated


def _originals(gates: list[Document], stamps: dict[str, dict[str, str]]) -> dict[str, str]:
    """The name under which each gate was drafted. One that was renamed is known by its command."""
    found = {gate["name"]: gate["name"] for gate in gates if gate["name"] in stamps}
    for gate in gates:
        free = (name for name in stamps if name not in found.values())
        for name in free if gate["name"] not in found else ():
            if _agree(stamps[name], gate, ("run", "cwd")):
                found[gate["name"]] = name
                break
    return found


def _successors(stamps: dict[str, dict[str, str]], gates: list[Document]) -> dict[str, Document]:
    """For each gate drafted before, the new one with its command, or else with its name."""
    found: dict[str, Document] = {}
    for by_name in (False, True):
        for name in [name for name in stamps if name not in found]:
            for gate in gates:
                fits = gate["name"] == name if by_name else _agree(stamps[name], gate, ("run", "cwd"))
                if fits and name not in found and gate not in found.values():
                    found[name] = gate
    return found


def _merged(label: str, old: Document, new: Document, stamp: dict[str, str], updated: Updated) -> Document:
    merged, changed = {}, []
    for key in dict.fromkeys([*old, *new]):
        if key in _NOT_MERGED:
            continue
        base, users, drafts = stamp.get(key), _digest(old, key), _digest(new, key)
        # The claims, their surface and their options only make sense together.
        is_edited = users != base or (key in _CLAIM_KEYS and not _agree(stamp, old, _CLAIM_KEYS))
        source = old if is_edited else new
        if key in source:
            merged[key] = source[key]
        if (
            isinstance(old.get(key), dict)
            and isinstance(new.get(key), dict)
            and key in _BY_ENTRY
            and is_edited
        ):
            # The digests of the pipeline's files are always the new draft's.
            merged[key] = new[key] | {name: value for name, value in old[key].items() if name != "sources"}
        elif drafts not in (base, users):
            changed += [] if is_edited else [key]
            conflict = f'{label}: your "{key}" is kept. The new draft has {json.dumps(new.get(key))[:200]}'
            updated.changes += [conflict] * is_edited
    updated.changes += [f"{label}: new {', '.join(changed)}"] * bool(changed)
    return merged


def _with_references_met(document: Document, old: Document, new: Document) -> Document:
    """Brings along each environment and service that a gate names, and drops needs that are gone."""
    names = {gate["name"] for gate in document["gates"]}
    known = {one["name"]: one for source in (old, new) for one in source.get("install", ())}
    services = old.get("services", {}) | new.get("services", {})
    for gate in document["gates"]:
        if "needs" in gate:
            gate["needs"] = [name for name in gate["needs"] if name in names]
        install = document.get("install", [])
        if (name := gate.get("environment")) in known and all(one["name"] != name for one in install):
            document["install"] = [*install, known[name]]
        for name in services.keys() & gate.get("services", ()):
            document["services"] = {name: services[name]} | document.get("services", {})
    return document


def _bare(gate: Document) -> Document:
    """Only the gate's command and folder, as a suite would spell them."""
    return {key: gate[key] for key in ("run", "cwd") if gate.get(key, "{{clone}}") != "{{clone}}"}


def _agree(stamp: dict[str, str], part: Document, keys: tuple[str, ...]) -> bool:
    return all(stamp.get(key) == _digest(part, key) for key in keys)


def _digest(part: Document, key: str) -> str | None:
    text = json.dumps(part.get(key), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:6] if key in part else None


def _stamp(part: Document) -> str:
    return " ".join(f"{key}={_digest(part, key)}" for key in part if key not in _NOT_MERGED)


def _digests(stamp: str) -> dict[str, str]:
    return dict(word.partition("=")[::2] for word in stamp.split())
