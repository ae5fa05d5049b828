"""Drafting a suite from a repository's files. Nothing here runs a command."""
