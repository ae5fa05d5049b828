"""The released name of `client.ModelClient`."""

from .client import ModelClient as Models

__all__ = ["Models"]
