"""Generated expressions, evaluated by us and by GitHub's own `@actions/expressions`."""

import json
import subprocess

from gate_fuzzing.suites.pipelines.github.expressions import evaluate
from gate_fuzzing.suites.pipelines.github.values import text, truth
from support import TOOLS

LIBRARY = TOOLS / "node_modules/@actions/expressions"
CONTEXT = json.dumps(
    {
        "matrix": {"n": 20, "zero": 0, "os": "Ubuntu", "py": "3.10", "new": False, "none": None, "a-b": 1.5},
        "needs": {"a": {"result": "success", "outputs": {"x": "true"}}, "b": {"result": "failure"}},
        "github": {"labels": [{"name": "bug"}, {"name": "CI"}, {}], "list": [1, "2", [3], None], "empty": []},
    }
)
# The library undoes only the first doubled quote of a string, so no string here has two.
_LITERALS = """true false null 0 1 -1 20 20.0 3.1 .5 +2 0xff 0o17 1e3 -2.99e-2 1e21 1e-7 NaN Infinity
'' '0' '1' '20' '3.10' '0x10' '1e1' 'true' 'abc' 'ABC' 'b' 'ubuntu' 'failure' 'ci' 'it''s' 'é' 'ß' 'result'
'name' '{0}' '{0}-{1}' '{{{0}}}' '{' '[1,"b"]' '{"A":{"b":2}}' 'null' '}}'""".split()
_LITERALS += ["' '", "' 1 '"]
_NAMES = """matrix matrix.n matrix.zero matrix.OS matrix.py matrix.new matrix.none matrix.absent
matrix.a-b needs needs.a needs.*.result needs.*.outputs.x
github.labels.*.name github.list github.empty github.list.*""".split()
_OPERATORS = "== != < <= > >= && ||".split()
_CALLS = {"contains": [2], "startsWith": [2], "endsWith": [2], "format": [1, 2, 3], "join": [1, 2]}
_CALLS |= {"toJSON": [1], "fromJSON": [1], "case": [3, 5]}
_SCRIPT = """
const { Lexer, Parser, Evaluator, data } = await import(process.argv[1]);
const { truthy } = await import(new URL("result.js", process.argv[1]));
const [source, expressions] = JSON.parse((await import("fs")).readFileSync(0, "utf8"));
const context = JSON.parse(source, data.reviver);
console.log(JSON.stringify(expressions.map((one) => {
  try {
    const tree = new Parser(new Lexer(one).lex().tokens, Object.keys(JSON.parse(source)), []).parse();
    const value = new Evaluator(tree, context).evaluate();
    const whole = value.primitive ? "" : JSON.stringify(value, data.replacer, 2);
    return [value.kind === data.Kind.String, truthy(value), value.coerceString(), whole];
  } catch {
    return "error";
  }
})));
"""


def generate(random, depth=3):
    def inner():
        return generate(random, depth - 1)

    match random.randrange(9 if depth else 2):
        case 0:
            return random.choice(_LITERALS)
        case 1:
            return random.choice(_NAMES)
        case 2:
            return f"!{inner()}"
        case 3:
            return f"({inner()})"
        case 4:
            return f"{random.choice(_NAMES)}[{random.choice(['*', inner(), inner()])}]"
        case 5 | 6:
            return f"{inner()} {random.choice(_OPERATORS)} {inner()}"
    name = random.choice(list(_CALLS))
    arguments = ", ".join(inner() for _ in range(random.choice(_CALLS[name])))
    return f"{name}({arguments}){random.choice(['', '', '', '.a', '.*', '[0]'])}"


def disagreements(expressions):
    """Each expression on which the two differ, with GitHub's answer and ours; and how many are errors."""
    command = ["node", "--input-type=module", "-e", _SCRIPT, (LIBRARY / "dist/index.js").as_uri()]
    done = subprocess.run(
        command, input=json.dumps([CONTEXT, expressions]), text=True, stdout=subprocess.PIPE, check=True
    )
    theirs = json.loads(done.stdout)
    rows = zip(expressions, theirs, map(_ours, expressions), strict=True)
    return [row for row in rows if row[1] != row[2]], theirs.count("error")


def _ours(expression):
    context = json.loads(CONTEXT, parse_int=float)
    try:
        value = evaluate(expression, context)
    except ValueError:
        return "error"
    whole = evaluate("toJSON(value)", {"value": value}) if isinstance(value, list | dict) else ""
    return [isinstance(value, str), truth(value), text(value), whole]
