"""What CI systems run, read from their files. One folder for each system."""

from .github import GitHub
from .gitlab import GitLab
from .model import CISystem

SYSTEMS: tuple[CISystem, ...] = (GitHub(), GitLab())
