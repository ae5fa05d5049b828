"""What CI systems run, read from their files. One module for each system."""

from .github import GitHub
from .model import CISystem

SYSTEMS: tuple[CISystem, ...] = (GitHub(),)
