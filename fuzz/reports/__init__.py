"""Showing a result: in a terminal, and as files."""
