"""What a lenient or hand-written step is read to mean."""

import json

import pytest
from drafting import PYTHON, Commit, in_ci, running, workflow
from gate_fuzzing.suites.draft.boundaries import by_lint_rule
from gate_fuzzing.suites.draft.derived import generated, own_check
from gate_fuzzing.suites.draft.surfaces import guarded
from gate_fuzzing.suites.draft.twins import leniencies, strict_check, unchecked
from gate_fuzzing.suites.draft.wholefile import by_hook
from gate_fuzzing.suites.files import Files
from gate_fuzzing.suites.model import Options

CODE = PYTHON | {"src/a.js": "f();\n"}
LAYERS = dict.fromkeys(
    ["shop/__init__.py", "shop/domain/cart.py", "shop/store/rows.py", "shop/api/views.py"], "x = 1\n"
) | dict.fromkeys(["src/core/a.ts", "src/ui/b.ts"], "export {};\n")
HEADED = dict.fromkeys(["src/a.py", "src/b.py", "web/a.js", "web/b.js"], "# Copyright 2020 A\nx = 1\n")


def first(*trees):
    files = Files(Commit({path: text for tree in trees for path, text in tree.items()}))
    return in_ci(*trees)[0], files


@pytest.mark.parametrize(
    ("script", "twin"),
    [
        ("npx eslint .", "npx eslint . --max-warnings 0"),
        ("eslint --fix --max-warnings 0 'src/**/*.js'", "eslint --max-warnings 0 src/**/*.js"),
        ("npm test -- -u", "jest --ci"),
        ("yarn test --updateSnapshot", "jest --ci"),
        ("vitest run -u", "vitest run"),
        ("prettier -w .", "prettier . --check"),
        ("black --diff src", "black --diff src --check"),
        ("ruff check --fix --exit-zero", "ruff check --no-fix"),
        ("biome check --write", "biome check --error-on-warnings"),
        ("eslint --max-warnings 12 .", None),
        ("eslint --quiet .", None),
        ("biome format", None),
        ("biome lint && biome format", "biome lint --error-on-warnings"),
        ("pyright", None),
        ("npm test", None),
        ("ruff check --fix --exit-non-zero-on-fix", None),
        ("black .\ngit diff --exit-code", None),
    ],
)
def test_the_stricter_twin(script, twin):
    found, files = first(CODE, running(script), {"package.json": json.dumps({"scripts": {"test": "jest"}})})
    guess = strict_check(found.step, leniencies(found.step, found.checks, files), files)
    assert not found.obstacle
    assert (guess and " ".join(guess.options.run).removeprefix("bash -ec ").replace("'", "")) == twin


@pytest.mark.parametrize("later", ["run: git commit -am style", "uses: some/git-auto-commit-action@v5"])
def test_a_step_whose_rewrites_are_kept_is_no_check(later):
    assert "rewrites" in first(CODE, workflow(f"- run: black .\n- {later}"))[0].obstacle


def test_a_lenient_call_beside_an_earnest_one_is_only_a_report():
    trees = CODE, workflow("- run: flake8 --exit-zero\n- run: flake8 --select E9")
    (report, earnest), files = in_ci(*trees), first(*trees)[1]
    found = leniencies(report.step, report.checks, files)
    assert found and not unchecked(found, [(earnest.step, earnest.checks)], files)


@pytest.mark.parametrize(
    ("lock", "steps", "is_open"),
    [
        ("uv.lock", "- run: uv sync --frozen", True),
        ("uv.lock", "- run: uv run pytest", True),
        ("uv.lock", "- run: uv sync --locked\n- run: uv run --frozen pytest", False),
        ("uv.lock", "- run: uv lock --check\n- run: uv sync --frozen", False),
        ("uv.lock", "- run: uv sync\n  env: {UV_LOCKED: 1}", False),
        ("uv.lock", "- run: uv sync\n- run: git diff --exit-code", False),
        ("README.md", "- run: npm install", False),
        ("package-lock.json", "- run: npm install", True),
        ("package-lock.json", "- run: npm install -g npm", False),
        ("package-lock.json", "- run: npm ci\n- run: npm install", False),
        ("pnpm-lock.yaml", "- run: pnpm install", False),
        ("pnpm-lock.yaml", "- run: pnpm install --no-frozen-lockfile", True),
        ("poetry.lock", "- run: poetry install", False),
        ("poetry.lock", "- run: poetry lock\n- run: poetry install", True),
    ],
)
def test_an_install_that_passes_over_a_stale_lock_file(lock, steps, is_open):
    found = in_ci(CODE, {lock: "", "package.json": "{}", "pyproject.toml": ""}, workflow(steps))
    assert any(one.guess and one.guess.stands_for for one in found) == is_open


def test_migrations_are_claimed_unless_a_test_checks_them():
    app = {"shop/models.py": "", "shop/migrations/0001_initial.py": "", "manage.py": ""}
    found, files = first(app, running("python manage.py migrate --settings=ci"))
    guess = own_check(found.step, [], files)
    assert " ".join(guess.options.run) == "python manage.py makemigrations --check --dry-run --settings=ci"
    assert guess.surface == ("shop/models.py",)
    found, files = first(app, running("python manage.py test"), {"tests/test_a.py": "call('makemigrations')"})
    assert own_check(found.step, [], files) is None


@pytest.mark.parametrize("compare", ["git diff --exit-code out/", 'test -z "$(git status --porcelain)"'])
def test_a_generator_and_the_comparison_after_it_are_one_claim(compare):
    tree = {"gen.sh": "cp specs/*.json out", "specs/a.json": "{}", "out/a.json": "{}"}
    found, files = first(tree, workflow(f"- run: sh gen.sh\n- run: {compare}"))
    assert "specs/a.json" in guarded(generated(found.step, files).surface, files)


@pytest.mark.parametrize(
    ("script", "modules"),
    [
        ("! grep -rE '(from|import) shop\\.(store|api)' shop/domain", ("shop.api", "shop.store")),
        ("! grep -rE '(from|import) .*store' shop/domain", ("shop.store",)),
        ("! grep -rE '^(from|import) django' shop/domain", ("django",)),
        ('! grep -r "from \'@/ui" src/core', ("@/ui", "src/ui")),
        ("! grep -r 'import pdb' shop", ()),
        ("! grep -rE 'from .* import \\*' shop", ()),
    ],
)
def test_a_grep_for_imports_is_a_boundary(script, modules):
    assert first(LAYERS, running(script))[0].guess.options.modules == modules


def test_boundaries_in_settings():
    contract = '[[tool.importlinter.contracts]]\ntype = "layers"\ncontainers = ["shop"]\n'
    settings = {"pyproject.toml": contract + 'layers = ["api | store", "domain"]'}
    guess = first(LAYERS, settings, running("lint-imports"))[0].guess
    assert (guess.surface, guess.options.modules) == (("shop/domain/**/*.py",), ("shop.api", "shop.store"))
    rule = "[{files: ['src/core/**'], rules: {'no-restricted-imports': ['error', {patterns: ['**/ui/*']}]}}]"
    found, files = first(LAYERS, {"eslint.config.js": rule}, running("eslint ."))
    assert by_lint_rule(found.checks[0], files).options.modules == ("src/ui",)


@pytest.mark.parametrize(
    ("script", "options"),
    [
        ("grep -rL Copyright src", Options(pattern="Copyright")),
        ('for f in src/*.py; do grep -q Copyright "$f" || exit 1; done', Options(pattern="Copyright")),
        ("if find . -size +2M | grep .; then exit 1; fi", Options(max_kb=2048)),
        ("MAX=400\nfor f in src/*; do [ $(wc -l < $f) -gt $MAX ] && exit 1; done", Options(max_lines=400)),
        ("python -m towncrier check", Options(requires=("newsfragments/**",))),
    ],
)
def test_scripts_about_whole_files(script, options):
    assert first(HEADED, running(script))[0].guess.options == options


def test_hooks_about_whole_files():
    hooks = """
        repos:
          - repo: local
            hooks:
              - {id: check-added-large-files, args: [--maxkb=20], exclude: ^web/}
              - {id: insert-license, files: py$, args: [--license-filepath, HEADER]}
    """
    more = {".pre-commit-config.yaml": hooks, "HEADER": "Copyright 2024 A\n"}
    found, files = first(HEADED, more, running("pre-commit run --all-files"))
    size, header = filter(None, (by_hook(check, files) for check in found.checks))
    assert size.options.max_kb == 20 and "web/a.js" not in guarded(size.surface, files)
    assert guarded(header.surface, files) == ["src/a.py", "src/b.py"]


def test_a_size_limit_leaves_out_what_find_skips():
    script = "find . -size +1M -not -path './web/*' ! -name '*.md' | grep . && exit 1"
    found, files = first(HEADED, {"NOTES.md": ""}, running(script))
    assert guarded(found.guess.surface, files) == ["src/a.py", "src/b.py"]


def test_a_grep_over_changed_names_requires_no_text():
    script = "git diff --name-only origin/trunk | grep -q Copyright || exit 1"
    guess = first(HEADED, running(script))[0].guess
    assert not guess or guess.claim != "required-content"


@pytest.mark.parametrize("script", ["prettier -w dist", "prettier -w lib", "black src/schema.py"])
def test_formatting_what_a_build_wrote_is_no_check(script):
    tree = {".gitignore": "/lib/\n", "src/schema.py": "# Generated by a tool. DO NOT EDIT\n"}
    assert "rewrites" in first(CODE, tree, running(script))[0].obstacle


def test_a_size_limit_on_what_a_build_wrote_is_no_claim_about_the_repository():
    guess = first(HEADED, running("if find dist -size +500k | grep .; then exit 1; fi"))[0].guess
    assert not guess or guess.claim != "size-limit"


def test_a_restricted_import_spares_what_the_settings_allow():
    rule = """[
      {ignores: ['src/core/old.ts'], files: ['src/**'],
       rules: {'no-restricted-imports': ['error', 'axios', 'lodash']}},
      {files: ['src/ui/**'], rules: {'no-restricted-imports': 'off'}},
    ]"""
    tree = {"eslint.config.js": rule, "src/core/old.ts": "", "src/core/a.ts": "import 'lodash/get';"}
    found, files = first(LAYERS, tree, running("eslint ."))
    guess = by_lint_rule(found.checks[0], files)
    assert (guarded(guess.surface, files), guess.options.modules) == (["src/core/a.ts"], ("axios",))
