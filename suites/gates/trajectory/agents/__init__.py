"""The log formats and hooks of coding agents."""
