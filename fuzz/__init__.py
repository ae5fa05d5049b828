"""The search: command line, campaign, adversaries, providers and reports."""
