"""The released path of `fuzz.adversaries.builtin.operators`."""

from ..adversaries.builtin.operators import Operator, operators

__all__ = ["Operator", "operators"]
