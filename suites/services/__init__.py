"""The servers that gates need: what is known of each kind, and where its programs are on this machine."""

import functools
import glob
import os
import re
import shutil
import tomllib
from pathlib import Path

import msgspec
from msgspec import Struct

from ..errors import UserError
from ..model import Service


class Kind(Struct, frozen=True, forbid_unknown_fields=True):
    """An entry of data/services.toml, which explains the fields."""

    images: str
    variables: str
    port: int
    programs: tuple[str, ...]
    packages: dict[str, str]
    run: str
    ready: str
    init: str = ""
    folders: tuple[str, ...] = ()
    stop: str = "TERM"


@functools.cache
def kinds() -> dict[str, Kind]:
    data = tomllib.loads((Path(__file__).parent / "data/services.toml").read_text())
    return msgspec.convert(data, dict[str, Kind])


def port_of(service: Service) -> int | None:
    return service.port or (kinds()[service.kind].port if service.kind else None)


def programs_folder(name: str, service: Service, path: str) -> str:
    """The folder with the programs of a known service: of its version if there is one, or else on `path`."""
    kind = kinds()[service.kind]
    installed = [folder for pattern in kind.folders for folder in glob.glob(pattern)]
    installed.sort(key=_version, reverse=True)
    wanted = [folder for folder in installed if _version(folder) == _version(service.version)]
    on_path = shutil.which(kind.programs[0], path=path)
    # A link on PATH may have been made for only some of the programs.
    near = [os.path.dirname(one) for one in (on_path, os.path.realpath(on_path))] if on_path else []
    for folder in (*wanted, *near, *installed):
        if all(shutil.which(program, path=folder) for program in kind.programs):
            return folder
    manager = next(filter(shutil.which, kind.packages), next(iter(kind.packages)))
    raise UserError(
        f"the service {name} needs the programs {', '.join(kind.programs)}, which were not found. "
        f"Install the package {kind.packages[manager]}: `sudo {manager} install -y {kind.packages[manager]}`"
    )


def _version(text: str) -> int:
    """The major version in a folder's name or a tag, or -1."""
    versions = re.findall(r"(\d{1,9})[\d.]*", text)
    return int(versions[-1]) if versions else -1
