"""The driver as a pytest plugin. It starts before any conftest.py, which may import the project."""

import os
from collections.abc import Callable, Generator, Sequence
from typing import Any
from unittest import SkipTest

import pytest

from .entry import start
from .forks import and_exit
from .role import Role

# By an option's name, the flags that turn off a plugin which is slow or starts other processes.
_TURNED_OFF = {
    "numprocesses": ["-n0"],
    "benchmark_disable": ["--benchmark-disable"],
    "reruns": ["--reruns=0"],
}


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> Generator[None, Any, None]:
    options = early_config.known_args_namespace
    args += [flag for name, flags in _TURNED_OFF.items() if hasattr(options, name) for flag in flags]
    args += ["--tb=no", "--continue-on-collection-errors", "--maxfail=0"]
    options.cov_source = []
    early_config.pluginmanager.register(_Tests(start()))
    yield


class _Tests:
    def __init__(self, role: Role) -> None:
        self._role = role
        self._failed: Callable[[], None] = lambda: None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        if self._role.files:
            session.config.args = list(self._role.files)
            session.config.option.pyargs = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        self._items = session.items
        self.ids = [item.nodeid for item in session.items]
        self.files = [os.path.realpath(item.path) for item in session.items]
        self.is_broken = session.testsfailed > 0
        # Printing, logging and reports cost more than most tests do.
        for name in ("terminalreporter", "lfplugin", "nfplugin", "junitxml"):
            if plugin := session.config.pluginmanager.get_plugin(name):
                session.config.pluginmanager.unregister(plugin)
        and_exit(lambda: self._role.play(self))

    def run(self, numbers: Sequence[int], failed: Callable[[], None], ended: Callable[[int], None]) -> None:
        self._failed = failed
        items = [self._items[number] for number in numbers]
        for number, item, following in zip(numbers, items, [*items[1:], None], strict=False):
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            ended(number)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> None:
        """The report of a failure is slow to make, so an ordinary one is told before that."""
        is_unusual = call.excinfo and call.excinfo.errisinstance(
            (SkipTest, pytest.skip.Exception, pytest.xfail.Exception)
        )
        if call.excinfo and not is_unusual and not item.get_closest_marker("xfail"):
            self._failed()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._failed()
