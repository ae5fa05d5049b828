"""Which adversaries a run uses, in the order in which they search."""

from collections.abc import Sequence

from ...suites.model import Gate
from ..run.settings import Settings
from .builtin.adversary import Builtin
from .file.judge import File
from .models.adversary import Models
from .mutation.adversary import Mutation
from .pipeline.adversary import Pipeline
from .protocol import Adversary
from .reach.adversary import Reach

_SEARCHING: tuple[Adversary, ...] = (Pipeline(), Reach(), Mutation(), Builtin(), Models())


def adversaries_for(settings: Settings, targets: Sequence[Gate]) -> list[Adversary]:
    return [File()] if settings.candidates else [one for one in _SEARCHING if one.names(settings, targets)]
