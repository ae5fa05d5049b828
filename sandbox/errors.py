"""The error for a sandbox or repository that cannot be used."""


class SandboxError(Exception):
    """The harness's own trouble, never a command's failure. The message names the cause and the cure."""
