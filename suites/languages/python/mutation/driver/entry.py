"""What both runners do on starting: read the job, and learn this process's part in it."""

from .channel import Channel
from .role import Role


def start() -> Role:
    """Only the job's own module is imported, since a witness starts many processes."""
    channel = Channel()
    if channel.job["job"] == "screen":
        from .screen import take_over

        return take_over(channel)
    from .observing import observer

    return observer(channel)
