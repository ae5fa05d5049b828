"""The released paths of two modules of `fuzz.adversaries.builtin`."""
