"""Model adversaries: their prompts, rounds, canary, lens and triage. Importing this loads none of it."""
