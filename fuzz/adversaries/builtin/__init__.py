"""The built-in adversary: a violation of a claim, times a disguise."""
