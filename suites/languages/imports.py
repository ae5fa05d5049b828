"""What a language provides for the claim `import-boundary`: reading imports, and writing them."""

from collections.abc import Callable, Collection, Iterator
from typing import Literal, Protocol

ImportForm = Literal["plain", "relative", "from parent", "other", "computed"]


class Imports(Protocol):
    """A *module* is named as in a suite: `shop.store`, the path `src/store`, or the package `lodash`."""

    package_marker: str
    """The file that makes a folder a package, if the language has one."""

    def found(self, path: str, data: bytes, exists: Callable[[str], bool]) -> Iterator[tuple[str, int]]:
        """Each module that the file loads, with the line. Imports for types only are left out."""

    def is_within(self, name: str, module: str) -> bool: ...

    def spelled(
        self, form: ImportForm, path: str, data: bytes, module: str, paths: Collection[str]
    ) -> list[str]:
        """Code that imports `module` from the file at `path`. `paths` are the repository's files."""

    def module_at(self, folder: str, paths: Collection[str]) -> str:
        """The name of the module that this folder holds."""
