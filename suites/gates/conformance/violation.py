"""What the signature gate reports. The kinds are runward's."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Violation:
    kind: str
    message: str
    manifest: str
    line: int | None = None
    rule: str | None = None
    signature: str | None = None


class Refused(Exception):
    """A row, or one piece of its evidence, does not hold."""

    def __init__(self, message: str, kind: str = "evidence-refused") -> None:
        super().__init__(message)
        self.kind = kind
