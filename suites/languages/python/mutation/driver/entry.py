"""What both runners do on starting: read the job, and learn this process's part in it."""

from .channel import Channel
from .screen import Role, take_over


def start() -> Role:
    channel = Channel()
    if channel.job["job"] == "screen":
        return take_over(channel)
    from .observing import observer

    return observer(channel)
