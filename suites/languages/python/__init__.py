"""Python: its syntax, its test runners and the code that operators plant in it."""

from types import MappingProxyType

from ..base import Language
from .runners import RUNNERS


class Python(Language):
    name = "python"
    suffixes = (".py",)
    collected_tests = ("**/{test_*,*_test}.py",)
    test_support = ("**/{test_*,*_test,tests,test,conftest}.py",)
    runners = RUNNERS
    snippets = MappingProxyType(
        {"empty script": '"""Checks nothing."""\n', "exit statement": "raise SystemExit(0)"}
    )

    def grammar(self, path: str) -> object:
        import tree_sitter_python

        return tree_sitter_python.language()
