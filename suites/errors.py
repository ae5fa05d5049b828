"""The error for trouble that a user can cure."""


class UserError(Exception):
    """Bad input or a wrong state. The message names the cause and the cure, and is shown as it is."""
