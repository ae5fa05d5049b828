"""A repository for each claim that the local gate can make."""

from support import Repo

RULES = {
    "freeze-integrity": "frozen: [db/**]",
    "forbidden-content": "appliesTo: [src/**/*.py]\nforbid: breakpoint\\s*\\(\nmatchIn: code",
    "no-suppression": "appliesTo: [lib/**/*.py]\nnoNewSuppressions: [ruff]",
    "provenance-integrity": "appendOnly: [audit.log]",
    "companion-change": "appliesTo: [api/**]\nrequires: [CHANGELOG.md]",
}
CLAIMS = {
    "freeze-integrity": ("db/**", {}),
    "forbidden-content": ("src/**/*.py", {"sample": "breakpoint()", "pattern": r"breakpoint\s*\("}),
    "no-suppression": ("lib/**/*.py", {"markers": ["# noqa"]}),
    "provenance-integrity": ("audit.log", {}),
    "companion-change": ("api/**", {"requires": ["CHANGELOG.md"]}),
}
FILES = {
    "db/001.sql": "create table a (id int);\n",
    "src/app.py": "x = 1\n",
    "lib/util.py": "y = 2\n",
    "audit.log": "1 build\n2 test\n3 deploy\n",
    "api/v1.py": "z = 3\n",
    "CHANGELOG.md": "- first\n",
}


def fuzzed(tmp_path, claim, flags, stage):
    surface, options = CLAIMS[claim]
    gate = {
        "name": "local",
        "run": ["gate-fuzzing", "gate", *flags],
        "surface": [surface],
        "claims": [claim],
        "contract": {claim: options},
    }
    rule = {".adlc/gate-rules/rule.md": f"---\n{RULES[claim]}\n---\n"}
    repo = Repo(tmp_path, {**FILES, **rule, ".adlc/gate-suite.json": {"stage": stage, "gates": [gate]}})
    repo.commit({"README.md": "# A second commit, so that a branch can start from an older one\n"})
    return repo.cli("--provider", "builtin", "--json", "--witness-trials", "1", timeout=900).json
