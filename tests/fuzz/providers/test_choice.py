"""Flags and variables to providers. Nothing here makes a call."""

import subprocess
import sys

import pytest
from gate_fuzzing.fuzz.providers import NAMES, Redactor, choose, survey
from gate_fuzzing.fuzz.providers.catalog import CATALOG
from gate_fuzzing.suites.errors import UserError

KEYS = {"ANTHROPIC_API_KEY": "dummy-a", "OPENAI_API_KEY": "dummy-o", "GEMINI_API_KEY": "dummy-g"}


@pytest.fixture
def everything(tmp_path):
    (tmp_path / "agy").touch(0o755)
    return {**KEYS, "ADLC_AGY": "true", "PATH": str(tmp_path)}


def names(providers):
    return [provider.name for provider in providers]


def test_auto_detection_order(everything):
    assert tuple(CATALOG.providers) == NAMES == ("anthropic", "openai", "gemini", "agy")
    for index, variable in enumerate([*KEYS, "ADLC_AGY"]):
        choice = choose(env=everything)
        assert (names(choice.providers), names(choice.others)) == ([NAMES[index]], list(NAMES[index + 1 :]))
        everything[variable] = " "
    assert choose(env=everything).providers == ()


def test_flags_outrank_the_variable(everything):
    env = {**everything, "ADLC_PROVIDER": "Gemini"}
    assert names(choose(env=env).providers) == ["gemini"]
    assert names(choose(provider="openai", env=env).providers) == ["openai"]
    assert names(choose(providers="agy, openai,", env=env).providers) == ["agy", "openai"]
    assert names(choose(providers="openai", env=env).providers) == ["openai"]


def test_builtin_uses_no_model_even_as_a_lens(everything):
    for choice in (
        choose(provider="builtin", env=everything),
        choose(env={**everything, "ADLC_PROVIDER": "builtin"}),
    ):
        assert choice.providers == choice.lens_for("builtin") == ()


def test_the_lens_prefers_another_provider():
    assert names(choose(env=KEYS).lens_for("anthropic")) == ["openai", "gemini", "anthropic"]
    assert names(choose(env={"OPENAI_API_KEY": "x"}).lens_for("openai")) == ["openai"]


@pytest.mark.parametrize("off", ["0", "false", "NO", "off"])
def test_agy_can_be_turned_off(off):
    assert choose(env={"ADLC_AGY": off}).providers == ()


def test_agy_by_relative_path_or_by_name(everything, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [agy] = choose(env={"ADLC_AGY": "./agy", "ADLC_AGY_TIMEOUT": "1m30s"}).providers
    assert (agy.agy.program, agy.agy.timeout, agy.deadline) == (str(tmp_path / "agy"), "1m30s", 105)
    [agy] = choose(provider="agy", env={"PATH": str(tmp_path), "ADLC_AGY_TIMEOUT": "20"}).providers
    assert agy.agy.timeout == "20s"


def test_model_variables():
    def mids(providers):
        return [provider.models["mid"] for provider in providers]

    env = {**KEYS, "ADLC_MODEL_MID": "local", "ADLC_MODEL_CHEAP": "tiny"}
    choice = choose(env=env, tier="cheap")
    assert (choice.tier, choice.providers[0].models) == ("cheap", {"cheap": "tiny", "mid": "local"})
    assert mids(choice.others) == ["gpt-6.1-terra", "gemini-3.8-flash"]
    both = "anthropic,openai"
    assert mids(choose(providers=both, env={**env, "ADLC_OPENAI_MODEL_MID": "own"}).providers) == [
        "local",
        "own",
    ]
    env["ADLC_MODEL_MID"] = "claude-x"
    assert mids(choose(providers=both, env=env).providers) == ["claude-x", "gpt-6.1-terra"]
    assert mids(choose(provider="openai", env=env).providers) == ["claude-x"]


@pytest.mark.parametrize(
    "model",
    [
        "claude-opus-5",
        "us.anthropic.claude-fable-5-v1:0",
        "Claude Opus 4.6 (Thinking)",
        "gpt-6.1-sol",
        "o3-pro",
        "openai/gpt-6-astra",
        "gemini-4-argon",
        "Gemini 3.1 Pro (High)",
    ],
)
@pytest.mark.parametrize("variable", ["ADLC_MODEL_MID", "ADLC_ANTHROPIC_MODEL_CHEAP"])
def test_a_frontier_id_is_rejected(variable, model):
    with pytest.raises(UserError, match=f"{variable} names .* frontier"):
        choose(env={**KEYS, variable: model})


@pytest.mark.parametrize("model", ["solar-pro", "gpt-oss:20b", "octopus-v2", "gemini-3.8-flash-prod"])
def test_a_look_alike_is_not_frontier(model):
    assert choose(env={**KEYS, "ADLC_MODEL_MID": model}).providers[0].models["mid"] == model


@pytest.mark.parametrize(
    ("variables", "chat"),
    [
        ({}, False),
        ({"OPENAI_BASE_URL": "https://api.openai.com/v1/"}, False),
        ({"OPENAI_BASE_URL": "http://127.0.0.1:8080/v1"}, True),
        ({"ADLC_OPENAI_API": "chat"}, True),
    ],
)
def test_which_openai_api(variables, chat):
    assert choose(env={"OPENAI_API_KEY": "x", **variables}).providers[0].chat_completions is chat


@pytest.mark.parametrize(
    ("flags", "env", "message"),
    [
        ({"tier": "frontier"}, {}, "frontier is rejected"),
        ({"tier": "big"}, {}, "cheap or mid"),
        ({"provider": "openai", "providers": "gemini"}, KEYS, "mutually exclusive"),
        ({"provider": "claude"}, KEYS, "unknown provider 'claude'"),
        ({"provider": "openai,gemini"}, KEYS, "use --providers"),
        ({"providers": " ,"}, KEYS, "names no provider"),
        ({"providers": "openai,openai"}, KEYS, "twice"),
        ({"providers": "openai,builtin"}, KEYS, "Leave builtin out"),
        ({"providers": "openai,gemini"}, {"OPENAI_API_KEY": "x"}, "Set GEMINI_API_KEY"),
        ({}, {"ADLC_PROVIDER": "anthropic"}, "Set ANTHROPIC_API_KEY"),
        ({}, {"ADLC_PROVIDER": "x"}, "ADLC_PROVIDER: unknown"),
        ({}, {"OPENAI_API_KEY": "a\nb"}, "line break"),
        ({}, {**KEYS, "ANTHROPIC_BASE_URL": "localhost:80"}, "not an http"),
        ({}, {**KEYS, "ANTHROPIC_BASE_URL": "http://localhost:port"}, "not an http"),
        ({}, {**KEYS, "ADLC_MODEL_TIMEOUT": "0"}, "above zero"),
        ({}, {**KEYS, "ADLC_MODEL_TIMEOUT": "-5s"}, "above zero"),
        ({}, {"OPENAI_API_KEY": "x", "ADLC_OPENAI_API": "v2"}, "chat or responses"),
        ({}, {"ADLC_AGY": "1", "PATH": ""}, "not on PATH"),
        ({}, {"ADLC_AGY": "./missing/agy"}, "not an executable"),
        ({}, {"ADLC_AGY": "1", "ADLC_AGY_SANDBOX": "maybe"}, "1 or 0"),
        ({"provider": "agy"}, {"ADLC_AGY": "off"}, "turned off"),
    ],
)
def test_bad_settings_name_their_cure(flags, env, message):
    with pytest.raises(UserError, match=message):
        choose(env=env, **flags)


def test_prompt_only_needs_no_key():
    assert names(choose(providers="gemini,agy", env={}, need_keys=False).providers) == ["gemini", "agy"]


def test_a_broken_spare_is_left_out_and_shown_by_the_survey():
    env = {"ANTHROPIC_API_KEY": "x\n", "OPENAI_API_KEY": "y", "OPENAI_BASE_URL": "nonsense"}
    assert choose(env=env).others == ()
    anthropic, openai, gemini, _ = survey(env)
    assert anthropic.provider.key == "x" and "OPENAI_BASE_URL" in openai.problem
    assert (gemini.variable, gemini.provider, gemini.problem) == ("GEMINI_API_KEY", None, None)


def test_redaction_covers_url_passwords_and_spares_placeholders():
    env = {"OPENAI_API_KEY": "ollama", "OPENAI_BASE_URL": "http://me:dummy%2Fword@127.0.0.1/v1"}
    assert Redactor(env)("ollama dummy/word dummy%2Fword") == "ollama [redacted] [redacted]"


def test_choosing_imports_nothing_heavy(tmp_path):
    code = (
        "import sys; from gate_fuzzing.fuzz import providers as p;"
        "p.choose(); p.survey(); p.estimate_tokens('a');"
        "heavy = {'trio', 'anthropic', 'openai', 'google', 'httpx2', 'tenacity', 'tiktoken'};"
        "print(*heavy & set(sys.modules))"
    )
    env = {**KEYS, "TIKTOKEN_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", code], env=env, cwd=tmp_path, text=True) == "\n"
