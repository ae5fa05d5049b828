"""GitHub Actions."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ...files import Files
from ..model import Step
from .expressions import EXPRESSION
from .steps import StepReader
from .workflows import NAME, Workflows


class GitHub:
    name = NAME
    expression = EXPRESSION
    output = re.compile("GITHUB_(?:OUTPUT|ENV)")
    setup = re.compile("GITHUB_(?:OUTPUT|ENV|PATH)")

    def steps(self, files: Files, default_branch: str) -> Iterator[Step]:
        for step in StepReader(Workflows(files, default_branch)).read():
            if step.advisory:
                step = replace(step, obstacle="it has continue-on-error, so it cannot fail the build")
            if not step.idle:
                yield step
