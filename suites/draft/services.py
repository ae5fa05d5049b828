"""From the containers that run beside a job to the suite's services."""

import itertools
import re

from ..model import Service
from ..pipelines import SYSTEMS
from ..pipelines.model import Service as Container
from ..services import kinds

_FIRST_OPEN_PORT = 1024


class Undraftable(Exception):
    """Why a job's services must be written by hand."""


def add_services(containers: tuple[Container, ...], known: dict[str, Service]) -> tuple[str, ...]:
    """The names of these containers' services, which are added to `known` unless it has them already."""
    services = [(container, _service(container)) for container in containers]
    ports = [service.port or kinds()[service.kind].port for _, service in services]
    if len(set(ports)) < len(ports):
        raise Undraftable('two services of its job share a port. Give each its own, under "services"')
    names = []
    for container, service in services:
        stem = re.sub(r"\W+", "-", container.name, flags=re.A).strip("-")[:60] or service.kind
        options = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        names.append(next(name for name in options if known.setdefault(name, service) == service))
    return tuple(names)


def _service(container: Container) -> Service:
    image, _, tag = container.image.partition("@")[0].rpartition("/")[2].partition(":")
    name = next((name for name, kind in kinds().items() if re.fullmatch(kind.images, image)), "")
    if not name:
        raise Undraftable(
            f'its job needs the service {container.name} ({container.image}). Describe that under "services"'
        )
    kind = kinds()[name]
    # A value that only the CI system knows is left unset. For a password, any is then accepted.
    env = {
        key: value
        for key, value in container.env
        if re.fullmatch(kind.variables, key) and not any(one.expression.search(value) for one in SYSTEMS)
    }
    mapped = (re.fullmatch(rf"(?:.*:)?(\d{{1,5}}):{kind.port}(?:/tcp)?", one) for one in container.ports)
    port = next((int(found[1]) for found in mapped if found), kind.port)
    hosts = dict.fromkeys([container.name, *container.aliases])
    version = re.match(r"(?:.*pg)?(\d+)", tag)
    return Service(
        kind=name,
        version=version[1] if version and kind.folders else "",
        port=port if port != kind.port and _FIRST_OPEN_PORT <= port < 1 << 16 else None,
        hosts=tuple(host for host in hosts if re.fullmatch(r"\w[\w.-]{0,252}", host, re.A)),
        env=env,
    )
