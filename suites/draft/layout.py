"""Where a project keeps its own code, as against its tests, examples and tooling."""

import itertools
import posixpath
from collections.abc import Iterable, Sequence

from ..files import Files, as_words, is_under, join, relative
from ..globs import matcher
from ..languages import belongs_to_tests, suffixes_of
from ..tools import known_tools

# A drafted surface errs on the small side, so it also leaves out what is only likely to be a test.
_is_named_like_a_test = matcher(
    ("**/{spec,__fixtures__,e2e}/**", "**/{*.test,*.spec,*.test-d,*.tst,*_test,*-test,test-*,test}.*")
)
_is_auxiliary = matcher(
    (
        "{doc,docs,example,examples,sample,samples,demo,bench,benchmark,benchmarks,perf,scripts,tools}/**",
        "{ci,vendor,third_party,dist,build,migrations,fixtures,types,typings,stubs,profiling}/**",
        "{build.rs,benches/**,xtask/**}",
        "{setup,noxfile,tasks,fabfile,manage,versioneer,hatch_build}.py",
        "{bench*,example*,gulpfile,Gruntfile,*.config,*.conf,*.setup}.*",
        "**/{.*,.*/**,*.d.ts,*.d.mts,*.d.cts,node_modules/**}",
    )
)


def is_test(path: str) -> bool:
    return belongs_to_tests(path) or _is_named_like_a_test(path)


def source_files(files: Files, folder: str, language: str) -> list[str]:
    every = (suffix for tool in known_tools().values() for suffix in suffixes_of(tool.language))
    suffixes = suffixes_of(language) or tuple(set(every))
    inside = [relative(p, folder) for p in files.paths if is_under(p, folder) and p.endswith(suffixes)]
    own = [path for path in inside if not is_test(path) and not _is_auxiliary(path)]
    # With a src folder, loose files and `tasks/` beside it are tooling, unless the package names them.
    entries = {join(".", entry) for entry in as_words(files.setting(folder, "package.json main"))}
    if any(path.startswith("src/") for path in own):
        own = [path for path in own if ("/" in path and not is_under(path, "tasks")) or path in entries]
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


def in_semicolon_style(text: str, paths: Sequence[str], files: Files) -> str:
    """A sample without its semicolons if the code has none, or a formatter would reject it for those."""
    code = "".join(files.text(path)[:5000] for path in paths[:10] if path.endswith(suffixes_of("js")))
    return text.replace(";\n", "\n") if code.count(")\n") > code.count(";\n") else text


def project_folders(files: Files, manifest: str) -> list[str]:
    """The folders near the top that hold a project with this file, outermost first."""
    found = [path for path in files.paths if posixpath.basename(path) == manifest and path.count("/") <= 2]
    own = [path for path in found if not is_test(path) and not _is_auxiliary(path)]
    return [posixpath.dirname(path) or "." for path in sorted(own, key=lambda path: path.count("/"))]
