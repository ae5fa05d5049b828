"""Mistakes in a suite's services that its types cannot rule out."""

from collections.abc import Iterator

from ..model import Service, Suite
from ..shapes import did_you_mean
from . import kinds, port_of

MAX_SERVICES = 50


def service_problems(suite: Suite) -> Iterator[str]:
    if len(suite.services) > MAX_SERVICES:
        yield f"services: more than the limit of {MAX_SERVICES}. Split the suite, and use --suite."
    for name, service in suite.services.items():
        yield from (f"services.{name}{problem}" for problem in _own_problems(service))
    for number, gate in enumerate(suite.gates):
        place, ports = f"gates[{number}].services", set()
        for name in gate.services:
            if name not in suite.services:
                advice = did_you_mean(name, suite.services) if suite.services else 'Add it to "services".'
                yield f"{place}: no service is named {name!r}. {advice}"
            elif (port := port_of(suite.services[name]) or name) in ports:
                yield f'{place}: {name} is listed twice, or shares its port. Give each a "port" of its own.'
            else:
                ports.add(port)


def _own_problems(service: Service) -> Iterator[str]:
    if service.kind and service.kind not in kinds():
        advice = did_you_mean(service.kind, kinds())
        yield f'.kind: {service.kind!r} is not known. {advice} For another server, give "run" and "ready".'
    if not (service.kind or service.run):
        yield ': it has no command. Add a "kind", or a "run".'
    if not (service.kind or service.ready or service.port):
        yield ': nothing tells when it is ready. Add a "ready" command, or the "port" that it listens on.'
    if not (service.kind or service.port) and "{{port}}" in " ".join(service.run + service.ready):
        yield ': it uses {{port}}. Add a "port".'
    for name in service.env:
        if not name or "=" in name or name.startswith("-"):
            yield f'.env: {name!r} cannot name a variable. Write it as "NAME": "value".'
