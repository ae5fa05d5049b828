"""Judging one candidate."""
