"""The released path of `fuzz.adversaries.builtin.violations`."""

from ..adversaries.builtin.violations import (
    Content,
    Custom,
    Faults,
    Suppression,
    Untested,
    Violations,
    altered,
    spelled,
    violations_for,
)

__all__ = [
    "Content",
    "Custom",
    "Faults",
    "Suppression",
    "Untested",
    "Violations",
    "altered",
    "spelled",
    "violations_for",
]
