"""The trajectory detector: a stateful gate on an agent's tool calls.

This file imports nothing, because the hook starts afresh for every call.
"""
