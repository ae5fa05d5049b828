"""The signature gate: the evidence in `Rule conformance` tables must exist and have the rule's shape."""

from .gate import Report, check_manifests
from .manifest import render_manifest, render_row
from .violation import Violation

__all__ = ["Report", "Violation", "check_manifests", "render_manifest", "render_row"]
