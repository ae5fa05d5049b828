"""The search for files that no gate checks, and for tests that cannot fail."""
