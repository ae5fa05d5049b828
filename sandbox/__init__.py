"""Confined processes and throwaway clones. Knows nothing of gates."""
