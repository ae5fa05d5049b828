"""The files on disk, read directly: no index flag, filter or git setting can hide a change from this."""

import os
import stat
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from ...errors import UserError
from .objects import MAX_BYTES, Store, large_file_id


def files(store: Store, tracked: Iterable[str], like: str) -> Iterator[tuple[str, int, bytes | str]]:
    """The path, git mode and bytes of each tracked file, and of each other one that is not ignored.

    For a file over MAX_BYTES, its id in the form of `like` takes the place of the bytes.
    """
    top = Path(os.fsdecode(store.output("rev-parse", "--show-toplevel").removesuffix(b"\n"))).resolve()
    others = store.output("ls-files", "-z", "--others", "--exclude-standard", "--full-name", "--", ":/")

    @cache
    def is_real(folder: Path) -> bool:
        return os.path.realpath(folder) == str(folder)

    for name in (*tracked, *os.fsdecode(others).split("\0")[:-1]):
        path = top / name
        try:
            # Behind a folder that has become a link, the file is gone. The link is listed by itself.
            mode = path.lstat().st_mode if is_real(path.parent) else 0
            if stat.S_ISLNK(mode):
                yield name, 0o120000, os.fsencode(os.readlink(path))
            elif stat.S_ISREG(mode):
                data = (
                    large_file_id(path, like=like) if path.stat().st_size > MAX_BYTES else path.read_bytes()
                )
                yield name, 0o100755 if mode & stat.S_IXUSR else 0o100644, data
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            raise UserError(f"cannot read {name}: {error.strerror}. Check its permissions.") from None
