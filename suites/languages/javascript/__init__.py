"""JavaScript and TypeScript: their syntax, their test runners and the code that operators plant."""

from types import MappingProxyType

from ..base import Language
from ..filetypes import suffix
from .runners import RUNNERS

TYPESCRIPT_SUFFIXES = (".ts", ".tsx", ".mts", ".cts")


class JavaScript(Language):
    name = "javascript"
    suffixes = (".js", ".jsx", ".mjs", ".cjs", *TYPESCRIPT_SUFFIXES)
    declarations = (".d.ts",)
    test_support = ("**/{*.test,*.spec,*_test,*-test,test-*,test}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}",)
    collected_tests = (*test_support, "**/{test,__tests__}/**/*.{js,jsx,mjs,cjs,ts,tsx}")
    runners = RUNNERS
    snippets = MappingProxyType(
        {"empty script": "// Checks nothing.\n", "exit statement": "process.exit(0);"}
    )

    def grammar(self, path: str) -> object:
        import tree_sitter_javascript as javascript
        import tree_sitter_typescript as typescript

        if suffix(path) not in TYPESCRIPT_SUFFIXES:
            return javascript.language()
        return typescript.language_tsx() if suffix(path) == ".tsx" else typescript.language_typescript()
