"""Model adversaries: their prompts, rounds, canary, witness review and triage."""
