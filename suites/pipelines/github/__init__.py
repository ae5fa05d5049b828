"""GitHub Actions."""

import re
from collections.abc import Iterator

from ...files import Files
from ..model import Step
from .expressions import EXPRESSION
from .pipeline import GitHubPipeline
from .steps import StepReader
from .workflows import NAME, Workflows


class GitHub:
    name = NAME
    expression = EXPRESSION
    output = re.compile("GITHUB_(?:OUTPUT|ENV)")
    setup = re.compile("GITHUB_(?:OUTPUT|ENV|PATH)")

    def read(self, files: Files, default_branch: str, required: tuple[str, ...] | None) -> GitHubPipeline:
        return GitHubPipeline(files, default_branch, required)

    def steps(self, files: Files, default_branch: str) -> Iterator[Step]:
        return (step for step in StepReader(Workflows(files, default_branch)).read() if not step.idle)
