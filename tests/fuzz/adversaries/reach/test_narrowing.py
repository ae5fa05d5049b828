"""Finding the plants that a gate lets by, whatever it prints; and naming their cause."""

import random

import pytest
from gate_fuzzing.fuzz.adversaries.reach.causes import by_cause, name_form, suffix_form
from gate_fuzzing.fuzz.adversaries.reach.narrowing import Seen, narrow, passing_groups


def gate_that_names(most, missed, runs):
    async def ask(group):
        runs.append(group)
        rejected = [path for path in group if path not in missed]
        return Seen(bool(rejected), rejected[:most])

    return ask


@pytest.mark.parametrize("seed", range(60))
async def test_what_it_decides_is_true_and_the_rest_is_unknown(seed):
    chance = random.Random(seed)
    paths = {f"d{chance.randrange(4)}/e{chance.randrange(3)}/f{n}" for n in range(chance.randrange(1, 60))}
    missed = {path for path in sorted(paths) if chance.random() < 0.2}
    most, budget, runs = chance.choice([0, 1, 5, 100]), chance.choice([3, 200]), []
    found = await narrow(paths, gate_that_names(most, missed, runs), budget)
    assert found.green <= missed and not found.red & missed
    assert sorted([*found.red, *found.green, *found.unknown]) == sorted(paths)
    assert len(runs) <= budget and (budget == 3 or not found.unknown)


async def test_a_gate_that_names_every_file_takes_two_runs():
    paths, runs = [f"src/{n}.py" for n in range(10_000)], []
    found = await narrow(paths, gate_that_names(10_000, set(paths[:3]), runs), 60)
    assert (found.green, len(runs)) == (set(paths[:3]), 2)


async def test_a_silent_gate_shows_a_missed_folder_early():
    scripts = {f"scripts/{n}.py" for n in range(7)}
    paths = [*scripts, *(f"src/{n}.py" for n in range(500))]
    assert (await narrow(paths, gate_that_names(0, scripts, []), 3)).green == scripts


async def test_a_run_with_no_verdict_decides_nothing():
    async def ask(group):
        return Seen(None)

    assert (await narrow(["a", "b"], ask, 9)).unknown == {"a", "b"}


async def test_a_folder_that_is_only_warned_about_is_found():
    ask = gate_that_names(0, {"b/1", "b/2"}, [])
    assert await passing_groups(["a/1", "b/1", "b/2"], ask, [str, lambda path: path[0]], 2) == {"b/1", "b/2"}


def test_each_cause_is_one_group():
    missed = "scripts/a.js scripts/x/b.js .github/c.js src/x/d.js src/y/e.js src/f.mjs g.mjs src/h.js".split()
    missed.append("scripts/run")
    assert {cause.key: paths for cause, paths in by_cause(missed, ["src/a.js"], suffix_form).items()} == {
        "folder/scripts": ["scripts/a.js", "scripts/x/b.js"],
        "dot-folder/.github": [".github/c.js"],
        "subfolders/src": ["src/x/d.js", "src/y/e.js"],
        "name/*.mjs": ["g.mjs", "src/f.mjs"],
        "name/*": ["scripts/run"],
        "entry": ["src/h.js"],
    }


def test_a_name_keeps_only_what_marks_a_test():
    names = "t/test_a.py t/a_tests.py tests.py a.b.spec.ts cart.js CartTest.py".split()
    assert [*map(name_form, names)] == "test_*.py *_tests.py tests.py *.spec.ts *.js *Test.py".split()
