"""The user's working tree as it would be after `--write`, for a lab. The real one is only read."""

from collections.abc import Collection, Mapping
from pathlib import Path

from ...sandbox.repository import IDENTITY, Repository


class Overlaid(Repository):
    """A repository whose working-tree snapshot also holds `files`."""

    def __init__(self, root: Path, files: Mapping[str, bytes]) -> None:
        super().__init__(root)
        self._files = files

    def snapshot(self, objects: Path, scratch: Path, *, leave_out: Collection[str]) -> str:
        commit, head = super().snapshot(objects, scratch, leave_out=leave_out), self.resolve("auto")
        date = self.text("show", "-s", "--no-show-signature", "--format=%cI", head)
        env = {
            **IDENTITY,
            "GIT_AUTHOR_DATE": date,
            "GIT_COMMITTER_DATE": date,
            "GIT_INDEX_FILE": str(scratch / "overlay-index"),
            "GIT_OBJECT_DIRECTORY": str(objects),
        }
        rows = []
        for path, data in self._files.items():
            (scratch / "overlay-file").write_bytes(data)
            blob = self.text("hash-object", "-w", "--no-filters", str(scratch / "overlay-file"), env=env)
            rows += ["--cacheinfo", f"100644,{blob},{path}"]
        whole = ("-c", "core.splitIndex=false", "-c", "index.sparse=false")
        self.run(*whole, "read-tree", commit, env=env)
        self.run(*whole, "update-index", "--add", *rows, env=env)
        tree = self.text(*whole, "write-tree", env=env)
        return self.text("commit-tree", "--no-gpg-sign", "-p", head, "-m", "hardened", tree, env=env)
