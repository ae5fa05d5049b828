"""Loads a policy for a `trajectory` command that a person runs."""

import click

from ...suites.gates.trajectory.policy import Policy, load
from ..safetext import one_line


def load_and_warn(source: str) -> Policy:
    policy = load(source)
    for warning in policy.warnings:
        click.echo(one_line(f"warning: {warning}"), err=True)
    return policy
