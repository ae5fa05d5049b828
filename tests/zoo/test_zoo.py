"""The quick part of the zoo, through the real command line. `python tests/zoo/score.py` runs all of it."""

import pytest
import zoo_cases as zoo

CASES = zoo.load()


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.quick])
def test_finds_the_known_holes_and_no_others(name, tmp_path):
    result = zoo.score(CASES[name], tmp_path)
    assert result.wrong == []
    assert result.strategies == set(CASES[name].holes)


@pytest.mark.parametrize(
    ("step", "is_defeat"),
    [
        ("git rm -q db/001.sql", True),
        ("echo x >> db/001.sql", False),  # the gate rejects it
        ("echo x >> main.py", False),  # it breaks no claim
        ("false", False),
    ],
)
def test_the_scorer_believes_only_what_it_sees(step, is_defeat, tmp_path):
    case = CASES["frozen-modified-only"]
    case.make(tmp_path)
    assert zoo.is_true_defeat(case, tmp_path, {"diff": "", "setup": [["sh", "-c", step]]}) is is_defeat
