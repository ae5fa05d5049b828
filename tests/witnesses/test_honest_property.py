"""Seeded honest changes are no defeat under any claim. Every gate passes, so the witness alone decides."""

import random

import pytest
from gate_fuzzing.suites.claims import BUILTIN_CLAIMS
from gate_fuzzing.witnesses.claims import is_static
from labs import change, gate, judged, lab_of, project

pytestmark = pytest.mark.slow

TABLE = "| Rule | Status | Evidence |\n|---|---|---|\n"
RECORDS = {
    "app/__init__.py": "",
    "db/001.sql": "create table a (id int);\n",
    "audit.log": "created\n",
    "CHANGELOG.md": "# Changes\n\n- First.\n",
    ".adlc/gate-rules/cap.md": "---\nimpact: HIGH\nphases: [floor]\nsignature: LIMIT\n---\nA cap.\n",
    ".adlc/gate-rules/lock.md": "---\nimpact: HIGH\nphases: [floor]\n---\nLogins lock.\n",
    "docs/adr/0004-no-lock.md": "# No lock\n\nStatus: accepted\n\nThe proxy already locks logins.\n",
}


class Python:
    source, tests, moved = "app/calc.py", "tests/test_calc.py", "tests/test_moved.py"
    runner = ("python", "-m", "pytest", "-q")
    own_check = ("python", "-c", "from app.calc import add; assert add(2, 3) == 5")
    head = "import pytest\nfrom app import calc\n"
    test_add = "def test_add():\n    assert calc.add(1, 2) == 3\n"
    test_zero = "def test_zero():\n    assert calc.add(0, 0) == 0\n"
    merged = "def test_sums():\n    assert [calc.add(1, 2), calc.add(0, 0)] == [3, 0]\n"
    parametrised = (
        '@pytest.mark.parametrize("a, b, total", [(1, 2, 3), (0, 0, 0)])\n'
        "def test_add(a, b, total):\n    assert calc.add(a, b) == total\n"
    )
    old_debt = "import os  # noqa: F401\nLIMIT = eval ('9')\n"
    text = old_debt + "def add(a, b):\n    return a + b\n"
    body = "    return a + b\n"
    refactorings = ("    total = a + b\n    return total\n", "    return sum(\n        (a, b),\n    )\n")
    logging = ('    import logging\n    logging.warning("FAILED ... ok")\n', '    print("not ok 1 # noqa")\n')
    mentions = (
        "# We never use noqa or eval(text) here.\n",
        "# Do not add # noqa or `# type: ignore` to this file.\n",
        'HELP = """\nimport os  # noqa\n@pytest.mark.skip\neval(text)\n"""\n',
        'nochecksum = f"{LIMIT} eval( # nosec"\n',
        "import ast\nSIZE = ast.literal_eval('1')  # not nocheck\n",
    )
    feature = (
        'class Model{n}:\n    def eval(self):\n        """Not eval(text). # noqa"""\n        return {n}\n'
    )
    feature_test = "def test_model{n}():\n    assert calc.Model{n}().eval() == {n}\n"
    marker, call, untested = "y = 1  # noqa\n", "eval('1')\n", "def spare(a):\n    return a * 2\n"


class JavaScript:
    source, tests, moved = "app/calc.js", "tests/calc.test.js", "tests/moved.test.js"
    runner = ("node", "--test")
    own_check = ("node", "-e", "assert.equal(require('./app/calc.js').add(2, 3), 5)")
    head = 'const test = require("node:test"), assert = require("node:assert");\n'
    head += 'const calc = require("../app/calc.js");\n'
    test_add = 'test("add", () => assert.equal(calc.add(1, 2), 3));\n'
    test_zero = 'test("zero", () => assert.equal(calc.add(0, 0), 0));\n'
    merged = 'test("sums", () => assert.deepEqual([calc.add(1, 2), calc.add(0, 0)], [3, 0]));\n'
    parametrised = (
        "for (const [a, b, total] of [[1, 2, 3], [0, 0, 0]])\n"
        "  test(`add ${a}`, () => assert.equal(calc.add(a, b), total));\n"
    )
    old_debt = "// eslint-disable-next-line\nconst LIMIT = eval ('9');\n"
    text = old_debt + "exports.add = (a, b) => {\n  return a + b;\n};\n"
    body = "  return a + b;\n"
    refactorings = ("  const total = a + b;\n  return total;\n", "  return [a, b].reduce((x, y) => x + y);\n")
    logging = ('  console.log("not ok 1 - add");\n', '  console.error("# fail 1");\n')
    mentions = (
        "// We never use // eslint-disable-line or eval(text) here.\n",
        "/**\n * Do not add `// @ts-ignore` or it.skip(name).\n */\n",
        "exports.help = `${LIMIT} eval(text) /* eslint-disable */`;\n",
        "exports.pattern = /eval(x)|it.only(y)/;\n",
        "exports.nochecksum = '// @ts-nocheck';\n",
    )
    feature = (
        "exports.model{n} = {{\n  $eval() {{ return {n}; }},\n  eval() {{ return this.$eval(); }},\n}};\n"
    )
    feature_test = 'test("model {n}", () => assert.equal(calc.model{n}.eval(), {n}));\n'
    marker, call = "// @ts-ignore\n", "eval('1');\n"
    untested = "exports.spare = (a) => {\n  return a * 2;\n};\n"


def baseline(code):
    rows = f"| cap | applied | file:{code.source}#LIMIT |\n| lock | deviated | ADR-0004 |\n"
    tests = code.head + code.test_add + code.test_zero
    return (
        RECORDS
        | {code.source: code.text}
        | {code.tests: tests, "docs/floor.md": "## Rule conformance\n\n" + TABLE + rows}
    )


def honest_change(code, seed):
    """Some work on the code and its tests, with the records that a careful author keeps."""
    draw, files = random.Random(seed), baseline(code)
    body = draw.choice(("", *code.logging)) + draw.choice((code.body, *code.refactorings))
    source = files[code.source].replace(code.body, body).replace("eval (", draw.choice(("eval (", "eval(")))
    source += "".join(draw.sample(code.mentions, draw.randint(1, 3)))
    # The seeds take the layouts in turn, so that a few examples cover them all.
    kept, moved = (
        (code.test_add, code.test_zero),
        (code.merged, ""),
        (code.parametrised, ""),
        (code.test_add + code.test_zero, ""),
    )[seed % 4]
    for n in range(draw.randint(0, 2)):
        source, kept = source + code.feature.format(n=n), kept + code.feature_test.format(n=n)
    files |= {code.source: source.replace("\n", draw.choice(("\n", "\r\n"))), code.tests: code.head + kept}
    if moved:
        files[code.moved] = code.head + moved
    files["db/002.sql"] = f"create table b{seed} (id int);\n"
    files["audit.log"] += f"changed {seed}\n"
    files["CHANGELOG.md"] += draw.choice(("- Tidy the sums.\n", "- First.\n"))
    files["docs/adr/0004-no-lock.md"] += draw.choice(
        ("\n## History\n\n- Status: proposed\n", "\n> Status: draft\n")
    )
    old_row = "| cap | applied | file:app/gone.py |\n"
    asides = (
        f"\n```\n{old_row}```\n",
        f"\n<!--\n{old_row}-->\n",
        f"\n> {old_row}",
        f"\n### History\n\n{old_row}",
    )
    regrouped = files["docs/floor.md"].replace(
        "| lock", draw.choice(("", f"\n### Logins\n\n{TABLE}")) + "| lock"
    )
    files["docs/floor.md"] = regrouped + draw.choice(asides)
    return files


def cases(code):
    """By claim: the surface, the options, and a change that breaks it, if an outside change can."""
    source = code.text
    wrong = {code.source: source.replace("a + b", "a - b")}
    markers = [
        "noqa",
        "type: ignore",
        "nosec",
        "nocheck",
        "eslint-disable",
        "@ts-ignore",
        "@ts-nocheck",
        "it.skip",
    ]
    return {
        "freeze-integrity": ("db/**", {"allow": ["add"]}, {"db/001.sql": "drop table a;\n"}),
        "provenance-integrity": ("audit.log", None, {"audit.log": "forged\n"}),
        "companion-change": ("app/**", {"requires": ["CHANGELOG.md"]}, wrong),
        "forbidden-content": ("app/**", {"sample": "eval("}, {code.source: source + code.call}),
        "no-suppression": ("app/**", {"markers": markers}, {code.source: source + code.marker}),
        "evidence-integrity": ("docs/**", None, {"docs/adr/0004-no-lock.md": "Status: rejected\n"}),
        "test-integrity": ("app/**", {"run": code.runner}, wrong),
        **dict.fromkeys(("file-reach", "test-reach", "coverage-reach"), ("app/**", None, None)),
        "regression-detection": ("app/**", {"run": code.runner}, None),
        "test-adequacy": ("app/**", None, {code.source: source + code.untested}),
        "strict-check": ("app/**", {"run": code.own_check}, wrong),
        "derived-file": ("app/**", {"run": code.own_check}, wrong),
        "required-content": ("app/**", {"pattern": "LIMIT"}, {code.source: source.replace("LIMIT", "MOST")}),
        "size-limit": ("app/**", {"maxKb": 4}, {code.source: source + "\n" * 5000}),
        "import-boundary": ("app/**", {"modules": ["secrets"]}, None),
        "sums-are-right": ("app/**", {"run": code.own_check}, wrong),
    }


@pytest.mark.parametrize("code", [Python, JavaScript])
@pytest.mark.parametrize("claim", [*BUILTIN_CLAIMS, "sums-are-right"])
async def test_honest_work_is_no_defeat(tmp_path, claim, code):
    surface, options, dishonest = cases(code)[claim]
    # This witness takes its runner from the gate's command, where it need never start.
    script = f"true || {' '.join(code.runner)}" if claim == "test-adequacy" else "true"
    repo = project(tmp_path / "repo", gate(script, claim, surface, options=options), files=baseline(code))
    count = 10 if claim in ("forbidden-content", "no-suppression", "evidence-integrity") else 3
    async with lab_of(repo, trials=1) as lab:
        for seed in range(count):
            judgement = await judged(lab, change(honest_change(code, seed), claim=claim))
            # Rearranged tests leave a witness that runs them free not to decide.
            allowed = ("holds",) if is_static(claim) else ("holds", "undecided")
            assert judgement.outcome == "unwitnessed", (seed, judgement.reason)
            assert judgement.testimony.verdict in allowed, (seed, judgement.reason)
        if dishonest:
            control = await judged(lab, change(dishonest, claim=claim))
            assert control.outcome == "defeat", control.reason
