"""Proved mutants: ordinary bugs that the tests let by, each with the call that shows it."""
