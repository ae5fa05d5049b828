"""A second try for gates that fail with today's packages: the same install, as of HEAD's date."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from posixpath import basename

from msgspec.structs import replace

from ....sandbox.repository import Repository
from ....suites.draft.environments import for_builds
from ....suites.draft.installs import is_kind
from ....suites.draft.proposals import Proposal
from ....suites.files import Files
from ....suites.model import Environment

_RECENT = timedelta(days=1)
_DATE_AT_END = re.compile(r"-\d{4}-\d\d-\d\d$")


def time_of_head(repository: Repository) -> str:
    """Empty for a commit so recent that its packages are those of today."""
    seconds = repository.text("log", "-1", "--no-show-signature", "--format=%ct", "HEAD", "--")
    made = datetime.fromtimestamp(int(seconds), UTC)
    return f"{made:%Y-%m-%dT%H:%M:%SZ}" if datetime.now(UTC) - made > _RECENT else ""


def as_of(time: str, environment: Environment, users: Sequence[Proposal], files: Files) -> Environment | None:
    """None if a lock file chooses its packages, or an installer that takes no date."""
    is_locked = "uv.lock" in map(basename, files.paths)
    kinds = ["takes-a-date"] if is_locked else ["takes-a-date", "takes-a-date-unless-locked"]
    if not all(any(is_kind(kind, command) for kind in kinds) for command in environment.run):
        return None
    # The build backend is dated too, so its wheels are this environment's own.
    run = tuple(dict.fromkeys([*environment.run, *for_builds(users, files)]))
    return replace(environment, name=f"{environment.name[:53]}-{time[:10]}", run=run, before=time)


def earlier_time(environment: Environment, known: Sequence[Environment]) -> str:
    """The time that an earlier draft gave to this environment, or ""."""
    dated = (one for one in known if one.before and _DATE_AT_END.sub("", one.name) == environment.name[:53])
    return next((one.before for one in dated), "")
