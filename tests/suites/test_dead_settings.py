"""What can never take effect in a suite is reported, and what costs too much to read is refused."""

import io

import pytest
from gate_fuzzing.suites.errors import UserError
from gate_fuzzing.suites.load import parse_suite, suite_warnings
from gate_fuzzing.suites.reading import read_stream
from gate_fuzzing.suites.warnings import MAX_WARNINGS
from gate_fuzzing.witnesses.markers import marker_warnings

PATHS = ["src/a.py", "src/vendor/b.py", "lib/c.py", "tests/test_a.py", "CHANGELOG.md", "docs/rules/cap.md"]
GATE = {"name": "lint", "run": ["true"], "surface": ["src/**"], "claims": ["freeze-integrity"]}


def warnings(gate=None, **top):
    suite = parse_suite({"gates": [GATE | (gate or {})], **top}, source="s")
    return suite_warnings(suite, PATHS) + marker_warnings(suite, PATHS)


def claim(name, **options):
    return {"claims": [name], "contract": {name: options}}


@pytest.mark.parametrize(
    ("gate", "words"),
    [
        ({"claims": ["Freeze-Integrity"]}, "Did you mean 'freeze-integrity'"),
        ({"claims": ["no-suppressions"]}, "Did you mean 'no-suppression'"),
        (claim("test_integrity", run=["pytest"]), "Did you mean 'test-integrity'"),
        ({"run": ["git", "diff", "{{ Baseline }}"]}, "Did you mean '{{baseline}}'"),
        ({"surface": []}, "it is empty"),
        ({"surface": ["src/**", "LIB/**"]}, "Did you mean 'lib/**'"),
        ({"surface": [".\\src\\*.py"]}, "Did you mean 'src/*.py'"),
        ({"surface": ["{src,lbi}/**"]}, "Did you mean 'lib/**'"),
        ({"surface": ["src/**", "!src/Vendor"]}, "Did you mean '!src/vendor/**'"),
        ({"surface": ["!lib/**"]}, "only excludes"),
        ({"surface": ["src/**", "!**/*.py"]}, "leave no tracked file"),
        ({"docs": ["changelog.md"]}, "Did you mean 'CHANGELOG.md'"),
        (claim("test-integrity", tests=["test/**"]), "Did you mean 'tests/**'"),
        (claim("companion-change", requires=["**"]), "its own companion"),
        (claim("evidence-integrity", manifests=["CHANGELOG.md", "floor.md"]), "'floor.md' matches no"),
        (claim("evidence-integrity", rules="docs/Rules"), "Did you mean 'docs/rules'"),
        (claim("no-suppression", markers=["noqa", "@ts-ignore"]), "the surface has none"),
        (claim("no-suppression", markers=["# noqa", "type: ingore"]), "Did you mean '# type: ignore'"),
    ],
)
def test_a_gates_setting_that_never_fires_draws_one_warning(gate, words):
    (warning,) = warnings(gate)
    assert warning.startswith("gates[0]") and words in warning, warning


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"gate": "Lint", "strategy": "config"}, "Did you mean 'lint'"),
        ({"strategy": "supress"}, "Did you mean 'suppress'"),
        ({"strategy": "novel"}, '"id"'),
        ({"strategy": "local-state"}, "stage"),
        ({"id": "config"}, "is a strategy"),
    ],
)
def test_an_accept_entry_that_can_match_nothing_draws_a_warning(entry, words):
    (warning,) = warnings(accept=[{"gate": "lint", "reason": "r"} | entry])
    assert words in warning


@pytest.mark.parametrize(
    "gate",
    [
        {"surface": ["./src/", "/lib/**", "**/*.{py,pyi}", "!build/**"]},
        {"run": ["docker", "inspect", "{{end}}", "{{baseline}}"]},
        claim("generated-current", run=["true"]),
        claim("no-suppression", markers=["NOQA", "# noqa: E501", "nocheck", "ty: ignore", "NOSONAR"]),
        claim("evidence-integrity", rules="./docs/rules/"),
    ],
)
def test_what_works_draws_none(gate):
    assert warnings(gate, accept=[{"gate": "lint", "reason": "r", "strategy": "config"}]) == []


def test_warnings_stop_at_a_limit():
    assert len(warnings({"docs": [f"gone/{n}" for n in range(900)]})) == MAX_WARNINGS + 1


@pytest.mark.parametrize(
    "gates",
    [
        [{"surface": ["{a,b}" * 30]}],
        [{"surface": ["{1..999}" + "a" * 4000]}],
        [{"docs": ["*?" * 20 + "x"]}],
        [claim("test-integrity", tests=["{1..99999999999}"])],
        [claim("forbidden-content", pattern="((a{999}){999}){999}")],
        [claim("no-suppression", markers=[f"m{n}" for n in range(201)])],
        [{"claims": [f"c{n}" for n in range(201)]}],
        [{"name": f"g{n}", "surface": ["{1..999}"]} for n in range(30)],
    ],
)
def test_a_suite_that_expands_too_far_is_refused(gates):
    with pytest.raises(UserError, match="the limit of"):
        parse_suite({"gates": [GATE | gate for gate in gates]}, source="s")


def test_a_stream_is_read_no_further_than_its_limit():
    stream = io.BytesIO(b" " * 1000)
    with pytest.raises(UserError, match="stdin: the defeat is over the limit"):
        read_stream(stream, source="stdin", what="the defeat", limit=100)
    assert stream.tell() == 101
