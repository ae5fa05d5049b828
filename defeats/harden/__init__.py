"""Turning recorded defeats into rules for the packaged gates."""
