"""What a run found, and the verdict on it. Nothing here runs a command."""
