"""What the adversaries of one run share: its settings, its judges and its records."""
