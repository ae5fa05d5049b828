"""GitLab CI."""

import re
from collections.abc import Iterator

from ...files import Files
from ..model import Step
from .pipeline import GitLabPipeline
from .steps import NAME


class GitLab:
    name = NAME
    expression = re.compile(r"\$\[\[.{0,500}?\]\]")
    output = setup = re.compile("(?!)")

    def read(self, files: Files, default_branch: str, required: tuple[str, ...] | None) -> GitLabPipeline:
        return GitLabPipeline(files, default_branch, required)

    def steps(self, files: Files, default_branch: str) -> Iterator[Step]:
        return (step for step in self.read(files, default_branch, None).steps if not step.idle)
