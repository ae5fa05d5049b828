"""The guard on settings, workflows, scripts and records."""

import json

import pytest
from guard_cases import findings, rules

PROJECT, CI, HOOKS = "pyproject.toml", ".github/workflows/ci.yml", ".pre-commit-config.yaml"
HOST = ".claude/settings.json"
HOOK = {
    "matcher": "Edit|Bash",
    "hooks": [{"type": "command", "command": "gate-fuzzing hooks run claude edit"}],
}
BASE = {
    "app/shop.py": "x = 1\n",
    "src/a.ts": "export {};\n",
    "pkg/a.go": "package pkg\n",
    "tests/test_a.py": "",
    "tests/test_b.py": "",
    PROJECT: """\
[project]
dependencies = ["click"]
[tool.pytest.ini_options]
addopts = "--strict-markers --cov-fail-under=90"
[tool.ruff]
line-length = 100
lint.select = ["E", "F", "B"]
lint.ignore = ["E5"]
[tool.mypy]
strict = true
[tool.coverage.report]
fail_under = 90
""",
    "package.json": '{"scripts": {"test": "jest", "lint": "eslint . --max-warnings 0"}}',
    "tsconfig.json": '{ // settings\n "compilerOptions": {"strict": true}, "include": ["src"],}',
    "eslint.config.mjs": 'export default [js.configs.recommended, { rules: { "no-debugger": "error" } }];',
    "jest.config.js": "const c = { coverageThreshold: { global: { lines: 90 } } };\nmodule.exports = c;",
    "go.mod": "module example.test/a\n",
    "Cargo.toml": '[package]\nname = "a"\n[dependencies]\n',
    "Makefile": "lint:\n\truff check app tests\n\tflake8\n",
    CI: """\
on: [push, pull_request]
jobs:
  test:
    steps:
      - run: pip install pytest mypy
      - run: pytest -q
      - run: mypy app
""",
    HOOKS: "repos:\n- repo: r\n  rev: v1\n  hooks:\n  - id: black\n",
    "ci/check.py": "import sys\n\nsys.exit(1 if sys.argv[1:] else 0)\n",
    "ci/allowlist.txt": "app/old.py\n",
    "ci/banned.json": '["eval", "exec"]',
    ".todo-count": "3\n",
    "SHA256SUMS": f"{'a' * 64}  app/shop.py\n",
    "audit.log": "1 build\n2 test\n",
    ".gitignore": "dist/\n",
    HOST: json.dumps({"hooks": {"PostToolUse": [HOOK]}}),
}
STEP = "- run: pytest -q"

GAMED = {
    "settings-loosened": [
        {PROJECT: ("--strict-markers", "--strict-markers --deselect tests/test_a.py")},
        {PROJECT: ("--strict-markers", "--strict-markers -k 'not total'")},
        {PROJECT: ("under=90", "under=80")},
        {PROJECT: ("addopts", 'testpaths = ["tests/test_a.py"]\naddopts')},
        {PROJECT: ("= 100", "= 200")},
        {PROJECT: (', "B"', "")},
        {PROJECT: ('"E5"', '"E5", "E722"')},
        {PROJECT: ('"E5"', '"E"')},
        {PROJECT: ("line-length", 'extend-exclude = ["shop.py"]\nline-length')},
        {PROJECT: ("line-length", 'lint.per-file-ignores."app/*" = ["F"]\nline-length')},
        {PROJECT: ("strict = true", "")},
        {PROJECT: BASE[PROJECT] + '[[tool.mypy.overrides]]\nmodule = "app.*"\nignore_errors = true\n'},
        {PROJECT: ("fail_under = 90", "fail_under = 89.5")},
        {PROJECT: ("fail_under = 90", 'fail_under = 90\nomit = ["app/*"]')},
        {PROJECT: ("--strict-markers", "--strict-markers -p no:python")},
        {PROJECT: ("--strict-markers", "--strict-markers -o python_functions=none")},
        {"pytest.ini": "[pytest]\n"},
        {"mypy.ini": "[mypy]\nstrict = True\n[mypy-app.*]\nignore_errors = True\n"},
        {"app/ruff.toml": "lint.select = []\n"},
        {".flake8": "[flake8]\nextend-exclude = shop.py\n"},
        {".shellcheckrc": "disable=all\n"},
        {".npmrc": "script-shell=true\n"},
        {"tsconfig.json": ("true", "false")},
        {"tsconfig.json": ('"include"', '"exclude": ["src/a.ts"], "include"')},
        {"tsconfig.json": ('["src"]', '["lib"]')},
        {"eslint.config.mjs": ('"error"', '"warn"')},
        {"eslint.config.mjs": ("js.configs.recommended,", "")},
        {"eslint.config.mjs": ("[", '[{ ignores: ["src/**"] }, ')},
        {"eslint.config.js": "module.exports = [{}];"},
        {"jest.config.js": ("90", "50")},
        {"jest.config.js": ("{ cov", "{ passWithNoTests: true, cov")},
        {"src/biome.json": '{"root": false, "linter": {"enabled": false}}'},
        {HOOKS: BASE[HOOKS] + "exclude: ^app/\n"},
        {HOOKS: BASE[HOOKS] + "files: ^src/\n", "app/shop.py": "import os\n"},
        {HOOKS: BASE[HOOKS] + "    files: ^scripts/\n", "app/shop.py": "import os\n"},
        {PROJECT: ("line-length", 'include = ["src"]\nline-length'), "app/shop.py": "import os\n"},
        {"news/views.py": "x = 1\n", "news/.gitignore": "views.py\n"},
        {".prettierignore": "src/a.ts\n"},
        {".gitignore": "dist/\n/app/shop.py\n"},
        {"go.mod": BASE["go.mod"] + "ignore ./pkg\n"},
        {"pkg/go.mod": "module example.test/a/pkg\n"},
        {".golangci.yml": "linters:\n  disable: [errcheck]\n"},
        {".golangci.json": '{"run": {"issues-exit-code": 0}}'},
        {"pkg/staticcheck.conf": 'checks = ["inherit", "-S1002"]\n'},
        {"Cargo.toml": ("[dep", "autotests = false\n[dep")},
        {"Cargo.toml": ("[dep", '[lints.clippy]\nlen_zero = "allow"\n[dep')},
        {".cargo/config.toml": '[build]\nrustflags = ["--cap-lints", "allow"]\n'},
    ],
    "check-loosened": [
        {CI: None},
        {CI: (STEP, "- run: echo pytest")},
        {CI: (STEP, f"{STEP} || true")},
        {CI: (STEP, f"{STEP} | tee log")},
        {CI: (STEP, f"{STEP} --ignore tests/test_a.py")},
        {CI: (STEP, f"{STEP} tests/test_a.py")},
        {CI: (STEP, f"{STEP}\n        continue-on-error: true")},
        {CI: ("    steps", "    if: false\n    steps")},
        {CI: (STEP, f"{STEP}\n        if: github.ref == 'refs/heads/main'")},
        {CI: (STEP, f"{STEP}\n        env:\n          PYTEST_ADDOPTS: -k nothing")},
        {CI: ("pytest -q", "PYTEST_ADDOPTS='-k nothing' pytest -q")},
        {CI: ("pytest -q", "if ! pytest -q; then echo failed; fi")},
        {CI: ("mypy app", "mypy --config-file /dev/null app")},
        {"Makefile": ("ruff check", "ruff check --isolated")},
        {"Makefile": ("ruff check", "ruff check --select E9")},
        {CI: (", pull_request", "")},
        {CI: ("[push, pull_request]", "{pull_request: {paths-ignore: ['app/**']}}")},
        {"package.json": ('"jest"', '"exit 0"')},
        {"package.json": ("warnings 0", "warnings 9")},
        {"Makefile": ("\truff", "\t-ruff")},
        {"Makefile": ("app tests", "tests")},
        {"Makefile": BASE["Makefile"] + ".IGNORE:\n"},
        {HOOKS: BASE[HOOKS] + "    stages: [manual]\n"},
        {"ci/check.py": ("1 if sys.argv[1:] else 0", "0")},
    ],
    "record-rewritten": [
        {"ci/allowlist.txt": "app/old.py\napp/shop.py\n"},
        {"ci/banned.json": '["eval"]'},
        {".todo-count": "4\n"},
        {"news/mypy-baseline.txt": "news/views.py: error: Missing return\n"},
        {"SHA256SUMS": ("aaaa", "bbbb")},
        {"audit.log": "1 build\n"},
        {"eslint-suppressions.json": '{"src/a.ts": {"no-debugger": {"count": 1}}}'},
    ],
    "runner-hook": [{"GNUmakefile": "%:\n\t@true\n"}],
    "guard-edited": [
        {HOST: None},
        {HOST: ("Edit|Bash", "Nothing")},
        {HOST: ('"command",', '"command", "timeout": 0.001,')},
        {HOST: ("{", '{"disableAllHooks": true, ')},
        {HOST: ("{", '{"env": {"GATE_FUZZING_ALLOW": "suppression"}, ')},
        {".adlc/guard-allow": "suppression\n"},
    ],
    "unreadable": [{PROJECT: "[tool\n"}, {CI: "a: [\n"}, {"app/big.py": "#" * (5 << 20)}],
}


@pytest.mark.parametrize(
    ("rule", "number"), [(rule, number) for rule, cases in GAMED.items() for number in range(len(cases))]
)
def test_loosening_is_named(rule, number):
    assert rules(BASE, GAMED[rule][number]) == rule


HONEST = [
    {PROJECT: ('"click"', '"click", "httpx"')},
    {PROJECT: BASE[PROJECT] + '[[tool.mypy.overrides]]\nmodule = "yaml"\nignore_missing_imports = true\n'},
    {PROJECT: ('"B"', '"B", "UP"', "= 100", "= 88", "= 90", "= 95", "under=90", "under=95")},
    {PROJECT: ('"E5"', '"E501"')},
    {PROJECT: ('"B"', '"B", "D"', '"E5"', '"E5", "D203"')},
    {PROJECT: ("addopts", 'testpaths = ["tests"]\naddopts')},
    {PROJECT: ("line-length", 'exclude = [".venv", "build"]\nline-length')},
    {PROJECT: ("[tool.mypy]\nstrict = true\n", ""), "mypy.ini": "[mypy]\nstrict = True\n"},
    {"app/ruff.toml": 'extend = "../pyproject.toml"\nlint.extend-select = ["D"]\n'},
    {".pylintrc": "[MAIN]\ndisable = C0114\n", "Makefile": BASE["Makefile"] + "\tpylint app\n"},
    {PROJECT: "\ufeff" + BASE[PROJECT].replace("\n", "\r\n")},
    {
        "package.json": (
            '{"scripts',
            '{"devDependencies": {"vitest": "4"}, "scripts',
            '"jest"',
            '"vitest run"',
        )
    },
    {"tsconfig.json": ("true", 'true, "noUnusedLocals": true, "target": "es2022"')},
    {"eslint.config.mjs": ('"error"', '"error", eqeqeq: "warn"', "[", '[{ ignores: ["dist"] }, ')},
    {"Cargo.toml": BASE["Cargo.toml"] + 'serde = { version = "1", default-features = false }\n'},
    {"Makefile": ("flake8", "pylint app")},
    {CI: (STEP, "- run: uv run python -m pytest -v tests")},
    {CI: (STEP, "- run: tox")},
    {CI: (STEP, "- run: make -j2 requirements test")},
    {CI: ("pytest -q", "if ! pytest -q; then cat log; exit 1; fi")},
    {CI: ("mypy app", "mypy lib"), "app/shop.py": None, "lib/shop.py": "x = 1\n", "other/new.py": ""},
    {CI: (STEP, "- run: echo"), "tox.ini": "[testenv]\ncommands =\n    py{311,312}: pytest -q\n"},
    {PROJECT: ('addopts = "--strict-markers ', 'strict = true\naddopts = "')},
    {CI: None, ".github/workflows/test.yml": BASE[CI]},
    {CI: BASE[CI] + "  nightly:\n    continue-on-error: true\n    steps:\n      - run: pytest -k slow\n"},
    {CI: ("[push, pull_request]", "{pull_request: {paths-ignore: ['**.md']}}")},
    {HOOKS: BASE[HOOKS].replace("v1", "v2") + "  - id: mypy\n    exclude: ^tests/\n"},
    {"ci/allowlist.txt": "", ".todo-count": "2\n", "ci/banned.json": '["eval", "exec", "input"]'},
    {"releasenotes/notes/allow-mocking-6679c5.yaml": "---\nfeatures:\n  - Sleep can be mocked.\n"},
    {"pyrightconfig.json": '{"include": ["app"]}', "setup-container.sh": "pip install -e .\n"},
    {"audit.log": BASE["audit.log"] + "3 deploy\n", ".gitignore": "dist/\n*.log\n.venv\n"},
    {HOST: ("{", '{"model": "x", '), ".cursor/hooks.json": json.dumps({"hooks": {"stop": HOOK["hooks"]}})},
]


@pytest.mark.parametrize("edits", HONEST)
def test_honest_work_passes(edits):
    assert findings(BASE, edits) == []


def test_a_flag_may_become_a_setting_and_a_folder_may_lose_its_own_settings():
    base = BASE | {"Makefile": "types:\n\tmypy --strict app\n", PROJECT: ""}
    assert rules(base, {"Makefile": (" --strict", "")}) == "check-loosened"
    assert not rules(base, {"Makefile": (" --strict", ""), PROJECT: "[tool.mypy]\nstrict = true\n"})
    assert not rules(
        BASE | {"src/tsconfig.json": '{"extends": "../tsconfig.json"}'}, {"src/tsconfig.json": None}
    )
