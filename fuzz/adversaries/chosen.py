"""Which adversaries a run uses, in the order in which they search."""

from ..run.settings import Settings
from .builtin.adversary import Builtin
from .file.judge import File
from .models.adversary import Models
from .protocol import Adversary

_SEARCHING: tuple[Adversary, ...] = (Builtin(), Models())


def adversaries_for(settings: Settings) -> list[Adversary]:
    return [File()] if settings.candidates else [one for one in _SEARCHING if one.names(settings)]
