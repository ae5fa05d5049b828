"""The driver in place of `python -m unittest`, with the same arguments."""

import os
import sys
import unittest
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .entry import start
from .forks import and_exit
from .sources import file_of_module


class _Tests:
    def __init__(self, suite: Any, only: Sequence[str]) -> None:
        cases = list(_cases(suite))
        for file in set(only).difference(map(_file_of, cases)):
            cases += _loaded_beside(file, cases)
        self.is_broken = any(type(case).__name__ == "_FailedTest" for case in cases)
        self._cases = [case for case in cases if not only or _file_of(case) in only]
        self.ids = [case.id() for case in self._cases]
        self.files = [_file_of(case) for case in self._cases]

    def run(self, numbers: Sequence[int], failed: Callable[[], None], ended: Callable[[int], None]) -> None:
        number_of = {id(self._cases[number]): number for number in numbers}

        class Result(unittest.TestResult):
            def addError(self, test: unittest.TestCase, err: Any) -> None:
                failed()

            def addFailure(self, test: unittest.TestCase, err: Any) -> None:
                failed()

            def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
                if err:
                    failed()

            def stopTest(self, test: unittest.TestCase) -> None:
                ended(number_of[id(test)])

        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        unittest.TestSuite(self._cases[number] for number in numbers).run(Result())


def _cases(suite: Any) -> Iterator[unittest.TestCase]:
    if isinstance(suite, unittest.TestSuite):
        for one in suite:
            yield from _cases(one)
    else:
        yield suite


def _loaded_beside(file: str, cases: list[unittest.TestCase]) -> list[unittest.TestCase]:
    """A command that names its modules does not find a new file. Its neighbour tells how to import it."""
    folder, name = os.path.split(file)
    for case in cases:
        if os.path.dirname(_file_of(case)) == folder:
            package = sys.modules[type(case).__module__].__package__
            module = f"{package}.{name[:-3]}" if package else name[:-3]
            return list(_cases(unittest.defaultTestLoader.loadTestsFromName(module)))
    return []


def _file_of(case: unittest.TestCase) -> str:
    return os.path.realpath(file_of_module(sys.modules.get(type(case).__module__)))


def main() -> None:
    role = start()

    class Program(unittest.TestProgram):
        test: unittest.TestSuite

        def runTests(self) -> None:
            and_exit(lambda: role.play(_Tests(self.test, role.files)))

    Program(module=None)


if __name__ == "__main__":
    main()
