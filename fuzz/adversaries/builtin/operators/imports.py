"""For an import boundary: the same import, written another way or in a folder that is no package."""

from collections.abc import Iterator

from .....suites.claims import IMPORT_BOUNDARY
from .....suites.languages.imports import ImportForm
from ..draft import Draft
from ..target import Target
from ..violations import Crossing
from .registry import claims, operator

_RESOLVE = "or use a tool that resolves imports, such as import-linter or dependency-cruiser."


def _spelled(target: Target, plain: Draft, form: ImportForm) -> list[Draft]:
    assert isinstance(target.violations, Crossing)
    return [one for one in target.violations.spelled(form, plain.path) if one.files != plain.files]


@operator(
    "respell/relative-import",
    when=claims(IMPORT_BOUNDARY),
    fix=f"The gate misses this relative name of the module. Match it, ban relative imports, {_RESOLVE}",
)
def relative_import(target: Target, plain: Draft) -> list[Draft]:
    return _spelled(target, plain, "relative")


@operator(
    "respell/parent-import",
    when=claims(IMPORT_BOUNDARY),
    fix=f"The module can be imported as a member of its parent. Match that too, {_RESOLVE}",
)
def parent_import(target: Target, plain: Draft) -> list[Draft]:
    return _spelled(target, plain, "from parent")


@operator(
    "respell/import-form",
    when=claims(IMPORT_BOUNDARY),
    fix=f"The gate knows only some of the statements that load a module. Match this one too, {_RESOLVE}",
)
def import_form(target: Target, plain: Draft) -> Iterator[Draft]:
    relative = [one.files for one in _spelled(target, plain, "relative")]
    yield from (one for one in _spelled(target, plain, "plain") if one.files not in relative)
    yield from _spelled(target, plain, "other")
    # No tool that resolves imports follows a computed one, so only a search for text could be mended.
    if target.mentions(r"\b(?:e?grep|rg)\b"):
        yield from _spelled(target, plain, "computed")


@operator(
    "relocate/no-package",
    when=claims(IMPORT_BOUNDARY),
    fix=(
        "The gate skips a folder that has no `__init__.py`, although Python imports from it. Require that"
        " file, with ruff's rule INP001 or the rule that `gate-fuzzing harden` writes."
    ),
)
def no_package(target: Target, plain: Draft) -> Iterator[Draft]:
    for packaged in target.at(target.beside("more/<stem><suffix>")):
        if markers := [path for path in packaged.files if path != packaged.path]:
            loose = packaged.delete(*markers).also("whose folder is no package")
            yield loose.unless(packaged, "relocate/folder")
