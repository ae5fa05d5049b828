"""The project around a manifest: resolves cited paths, and refuses those outside it."""

import os
import unicodedata
from pathlib import Path

from ..rules import RULES_FOLDER
from ..texts import as_text
from .violation import Refused

MAX_BYTES = 64 << 20
_REPOSITORY_MARKS = (".git", "pnpm-workspace.yaml", "lerna.json", "turbo.json", "nx.json")


class Project:
    def __init__(self, manifest: Path) -> None:
        self.manifest = manifest.resolve()
        folder = manifest.parent.resolve()
        above = [folder, *folder.parents]
        repository = next((place for place in above if _holds(place, *_REPOSITORY_MARKS)), None)
        within = above[: above.index(repository) + 1] if repository else above
        here = Path.cwd() if Path.cwd() in above else folder
        configured = next((place for place in within if _holds(place, "runward", RULES_FOLDER)), None)
        self.root = configured or repository or here
        self._boundary = repository or self.root
        self._bases = list(dict.fromkeys([self.root, self.root / "runward", folder]))

    def rule_folders(self) -> list[Path]:
        """The usual folders that exist, the one nearer to the manifest first."""
        folders = [self.root / RULES_FOLDER, self.root / "runward/rules"]
        if self.manifest.is_relative_to(self.root / "runward"):
            folders.reverse()
        return [folder for folder in folders if os.path.isdir(folder)]

    def resolve(self, written: str) -> Path | None:
        """The real path of a cited one, or None if there is no such thing."""
        if written.startswith("/"):
            raise Refused("the path is absolute. Write it from the project's root", "unresolved-pointer")
        for base in self._bases:
            if "\0" not in written and os.path.exists(base / written):
                real = self.contain(base / written)
                _check_spelling(base, written)
                return real
        return None

    def contain(self, path: Path) -> Path:
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(self._boundary) or ".git" in real.relative_to(self._boundary).parts:
            raise Refused("it leads outside the project. Cite one of its files", "unresolved-pointer")
        return real


def read(path: Path, *, limit: int = MAX_BYTES) -> str:
    """The text of a file that is cited."""
    try:
        if not path.is_file():
            raise Refused("it is not a regular file. Cite one", "unresolved-pointer")
        if path.stat().st_size > limit:
            raise Refused(f"it is over {limit >> 20} MiB. Cite a smaller file")
        text = as_text(path.read_bytes())
    except OSError as error:
        raise Refused(f"it cannot be read: {error.strerror}", "unresolved-pointer") from None
    if not text.strip():
        raise Refused("the file is empty. Cite the work itself")
    return text


def _holds(folder: Path, *names: str) -> bool:
    return any(os.path.lexists(folder / name) for name in names)


def _check_spelling(base: Path, written: str) -> None:
    """Demands the exact case: a disk that ignores case would pass a path that fails in CI."""
    for part in Path(written).parts:
        try:
            names = os.listdir(base)
        except OSError as error:
            message = f"its spelling cannot be checked, as {base.name}/ cannot be listed: {error.strerror}"
            raise Refused(message, "unresolved-pointer") from None
        if part != ".." and part not in names:
            real = next((name for name in names if _fold(name) == _fold(part)), "otherwise")
            raise Refused(f"the disk spells {part} as {real}. Write it so", "unresolved-pointer")
        base /= part


def _fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
