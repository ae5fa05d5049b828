# mypy: ignore-errors
"""Writes each test's result as it happens: a pytest plugin, and with `-m` a stand-in for `unittest`.

It runs in the repository's own Python, which may be old, so it has no annotations. PYTEST_DONT_REWRITE
"""

import io
import json
import os
import sys

FOLDER = os.path.dirname(os.path.abspath(__file__))
PID = os.getpid()
# Tests may patch any module, so what `write` needs is taken before they load.
TOOLS = (io.FileIO, json.JSONEncoder().encode, os.getpid, os._exit)
CANNOT_RUN = 126
statuses = {}
sources = {}


def write(event, file="", name="", status="", source=""):
    open_file, encode, getpid, leave = TOOLS
    if getpid() != PID:
        return
    line = encode({"event": event, "file": file, "name": name, "status": status, "source": source}) + "\n"
    try:
        with open_file(FOLDER + "/report", "a") as report:
            report.write(line.encode())
    except Exception:
        # A report that just stopped would look like a run that ended early. This status is no verdict.
        leave(CANNOT_RUN)


def note(key, status):
    """Keep the worst status among a test's phases and subtests."""
    if statuses.get(key, "passed") == "passed" or status == "failed":
        statuses[key] = status


def remove_from_variable(name, separator, ours):
    """The tests, and programs that they start, must see the variables of a plain run."""
    rest = [part for part in os.environ.pop(name, "").split(separator) if part != ours]
    if any(rest):
        os.environ[name] = separator.join(rest)


def pytest_configure(config):
    config.option.continue_on_collection_errors = True
    config.option.maxfail = 0
    sources["root"] = str(config.rootdir)


def pytest_collectreport(report):
    if not report.passed:
        file, _, name = report.nodeid.partition("::")
        write("group", file, name, report.outcome)


def pytest_runtest_logreport(report):
    is_subtest = hasattr(report, "context")
    if report.failed or (not is_subtest and (report.skipped or (report.passed and report.when == "call"))):
        note(report.nodeid, report.outcome)
    if report.nodeid in statuses and (report.when == "teardown" or report.failed):
        file, _, name = report.nodeid.partition("::")
        source = "" if report.location[2].startswith("[doctest]") else sources["root"] + "/" + file
        write("test", file, name, statuses[report.nodeid], source)


def pytest_keyboard_interrupt():
    statuses[None] = "interrupted"  # pytest.exit() comes here too.


def pytest_sessionfinish():
    if None not in statuses:
        write("end")


def run_unittest():
    import unittest

    class Result(unittest.TextTestResult):
        running = None

        def record(self, test, status):
            if self.running is not None:
                note(None, status)
            else:  # A class's or module's fixture, whose id reads "setUpClass (module.Class)".
                write("group", "", test.id().partition("(")[2].rstrip(")"), status)

        def startTest(self, test):
            self.running = test
            super().startTest(test)

        def stopTest(self, test):
            super().stopTest(test)
            self.running, status = None, statuses.pop(None, "skipped")
            module = type(test).__module__
            if module == "unittest.loader":  # It stands for a module that did not load.
                write("group", "", test._testMethodName, status)
            else:
                source = "" if module == "doctest" else getattr(sys.modules.get(module), "__file__", "")
                write("test", "", test.id(), status, source or "")

        def addSuccess(self, test):
            super().addSuccess(test)
            self.record(test, "passed")

        def addError(self, test, error):
            super().addError(test, error)
            self.record(test, "failed")

        def addFailure(self, test, error):
            super().addFailure(test, error)
            self.record(test, "failed")

        def addSubTest(self, test, subtest, error):
            super().addSubTest(test, subtest, error)
            self.record(test, "failed" if error else "passed")

        def addSkip(self, test, reason):
            super().addSkip(test, reason)
            if self.running is None and isinstance(test, unittest.TestCase):
                write("test", "", test.id(), "skipped")  # Python 3.12.1 does not start a skipped test.
            elif self.running in (None, test):  # One skipped subtest does not skip its test.
                self.record(test, "skipped")

        def addExpectedFailure(self, test, error):
            super().addExpectedFailure(test, error)
            self.record(test, "skipped")

        def addUnexpectedSuccess(self, test):
            super().addUnexpectedSuccess(test)
            self.record(test, "failed")

    class Runner(unittest.TextTestRunner):
        resultclass = Result

        def run(self, test):
            self.failfast = False
            result = super().run(test)
            write("end")
            return result

    sys.argv[0] = os.path.basename(sys.executable) + " -m unittest"
    unittest.main(module=None, testRunner=Runner)


remove_from_variable("PYTHONPATH", os.pathsep, FOLDER)
remove_from_variable("PYTEST_PLUGINS", ",", __name__)
write("begin")
if __name__ == "__main__":
    run_unittest()
