"""The pipelines of CI systems that `init` cannot read. Reports name them, since they may catch a defeat."""

from collections.abc import Iterator

from ...files import Files
from ...globs import matcher
from ...pipelines.model import Step

UNREAD = "init cannot read its pipeline"
_SETTINGS = {
    "AppVeyor": "{.,}appveyor.yml",
    "Azure Pipelines": "{.,}azure-pipelines{.yml,.yaml,/*.yml}",
    "Bitbucket Pipelines": "bitbucket-pipelines.yml",
    "Buildkite": ".buildkite/pipeline.{yml,yaml}",
    "CircleCI": ".circleci/config.yml",
    "Cirrus CI": ".cirrus.yml",
    "Drone": ".drone.yml",
    "Jenkins": "Jenkinsfile",
    "Travis CI": ".travis.yml",
    "Woodpecker": ".woodpecker{.yml,.yaml,/*}",
}


def unread_steps(files: Files) -> Iterator[Step]:
    for system, glob in _SETTINGS.items():
        if path := next(filter(matcher([glob]), files.paths), ""):
            yield Step(system, path, system=system, obstacle=UNREAD)
