"""Where a project keeps its own code, as against its tests, examples and tooling."""

import itertools
import posixpath
from collections.abc import Iterable, Sequence

from ..files import Files, as_words, is_under, join, relative
from ..globs import matcher
from .tools import SUFFIXES

is_test = matcher(
    (
        "**/{test,tests,testing,spec,__tests__,__mocks__,__fixtures__,e2e}/**",
        "**/{test_*,*_test,tests,test,conftest}.py",
        "**/{*.test,*.spec,*.test-d,*.tst,*_test,*-test,test-*,test}.*",
    )
)
_is_beside_the_point = matcher(
    (
        "{doc,docs,example,examples,sample,samples,demo,bench,benchmark,benchmarks,perf,scripts,tools}/**",
        "{ci,vendor,third_party,dist,build,migrations,fixtures,types,typings,stubs,profiling}/**",
        "{setup,noxfile,tasks,fabfile,manage,versioneer,hatch_build}.py",
        "{bench*,example*,gulpfile,Gruntfile,*.config,*.conf,*.setup}.*",
        "**/{.*,.*/**,*.d.ts,*.d.mts,*.d.cts,node_modules/**}",
    )
)


def source_files(files: Files, folder: str, language: str) -> list[str]:
    suffixes = SUFFIXES.get(language) or tuple(suffix for some in SUFFIXES.values() for suffix in some)
    inside = [relative(p, folder) for p in files.paths if is_under(p, folder) and p.endswith(suffixes)]
    own = [path for path in inside if not is_test(path) and not _is_beside_the_point(path)]
    # With a src folder, loose files beside it are tooling, unless the package names them.
    entries = {join(".", entry) for entry in as_words(files.setting(folder, "package.json main"))}
    if any(path.startswith("src/") for path in own):
        own = [path for path in own if "/" in path or path in entries]
    return [join(folder, path) for path in own]


def source_roots(files: Files, folder: str, language: str) -> list[str]:
    """The top-level folders and files that hold the project's own code."""
    tops = (relative(path, folder).partition("/")[0] for path in source_files(files, folder, language))
    return [join(folder, top) for top in dict.fromkeys(tops)]


def spread(paths: Iterable[str], most: int) -> list[str]:
    """One file from each folder, then a second from each, and so on."""
    groups: dict[str, list[str]] = {}
    for path in sorted(paths, key=lambda path: (is_test(path), path.count("/"))):
        groups.setdefault(posixpath.dirname(path), []).append(path)
    rows = itertools.chain.from_iterable(itertools.zip_longest(*groups.values()))
    return list(itertools.islice(filter(None, rows), most))


def styled(text: str, paths: Sequence[str], files: Files) -> str:
    """Without its semicolon, where the code has none: a formatter would object to that instead."""
    code = "".join(files.text(path)[:5000] for path in paths[:10] if path.endswith(SUFFIXES["js"]))
    return text.replace(";\n", "\n") if code.count(")\n") > code.count(";\n") else text


def project_folders(files: Files, manifest: str) -> list[str]:
    """The folders near the top that hold a project with this file, outermost first."""
    found = [path for path in files.paths if path.rpartition("/")[2] == manifest and path.count("/") <= 2]
    own = [path for path in found if not is_test(path) and not _is_beside_the_point(path)]
    return [path.rpartition("/")[0] or "." for path in sorted(own, key=lambda path: path.count("/"))]
