"""The ledger, its saved form, and token estimates."""

import hashlib
import json

import pytest
import tiktoken
import trio
import trio.testing
from gate_fuzzing.fuzz.providers import Account, Spending, Usage, estimate_tokens, estimator_name, tokens
from gate_fuzzing.fuzz.providers.ledger import Ledger
from gate_fuzzing.suites.errors import UserError
from hypothesis import given
from hypothesis import strategies as st
from tiktoken_ext import openai_public


async def reserve(ledger, bound, cap, provider="openai"):
    return await ledger.reserve(provider, input_bound=bound, input_estimate=bound // 4, output_cap=cap)


def paid(tokens_in, tokens_out):
    return Account(reported=Usage(tokens_in, tokens_out), requests=1)


async def test_a_call_waits_for_room_before_it_shrinks(nursery):
    ledger, granted = Ledger(3500), []
    first = await reserve(ledger, 1000, 1000)

    async def second():
        granted.append(await reserve(ledger, 1000, 1000))

    nursery.start_soon(second)
    await trio.testing.wait_all_tasks_blocked()
    assert granted == []
    ledger.settle(first, paid(200, 100))
    await trio.testing.wait_all_tasks_blocked()
    assert granted[0].output_cap == 1000


@pytest.mark.parametrize(
    ("budget", "asked", "granted"),
    [
        (9000, 8000, 8000),
        (3000, 8000, 2000),
        (2999, 8000, None),
        (1255, 400, None),
        (1100, 100, 100),
        (0, 1, None),
    ],
)
async def test_the_cap_shrinks_within_reason(budget, asked, granted):
    reservation = await reserve(Ledger(budget), 1000, asked)
    assert (reservation and reservation.output_cap) == granted


async def test_a_bill_above_the_reservation_is_kept_and_stops_the_run():
    ledger = Ledger(1000)
    ledger.settle(await reserve(ledger, 100, 100), paid(5000, 1))
    assert (ledger.spending().total, ledger.remaining, await reserve(ledger, 1, 1)) == (5001, 0, None)


sizes = st.integers(1, 3000)


@given(
    st.integers(0, 20_000), st.lists(st.tuples(sizes, sizes, st.floats(0, 1), st.integers(0, 3)), max_size=12)
)
def test_no_schedule_overspends_or_loses_a_charge(budget, calls):
    ledger, charges = Ledger(budget), []

    async def call(bound, cap, share, seconds):
        if reservation := await reserve(ledger, bound, cap):
            assert ledger.spending().total <= budget
            await trio.sleep(seconds)
            answered = paid(int(bound * share), int(reservation.output_cap * share))
            charges.append(answered if seconds < 3 else reservation.if_unanswered)
            ledger.settle(reservation, charges[-1])

    async def run():
        with trio.fail_after(100):
            async with trio.open_nursery() as nursery:
                for arguments in calls:
                    nursery.start_soon(call, *arguments)

    trio.run(run, clock=trio.testing.MockClock(autojump_threshold=0))
    assert sum(charge.usage.total for charge in charges) == ledger.spending().total <= budget


async def test_saved_spending_carries_over_with_the_calls_in_flight():
    ledger = Ledger(5000)
    ledger.settle(await reserve(ledger, 1000, 1000), paid(300, 50))
    await reserve(ledger, 1000, 1000, "agy")
    saved = json.loads(json.dumps(ledger.spending().to_data()))
    nothing = {"inputTokens": 0, "outputTokens": 0, "cachedTokens": 0}
    assert saved["version"] == 1
    assert saved["providers"]["agy"] == {
        "reported": nothing,
        "estimated": {**nothing, "inputTokens": 250, "outputTokens": 1000},
        "requests": 1,
        "unanswered": 1,
    }
    resumed = Ledger(5000, Spending.from_data(saved))
    assert (resumed.remaining, resumed.spending().overall.reported) == (3400, Usage(300, 50))


@pytest.mark.parametrize(
    "data", [[], {"version": 2}, {"providers": {"a": {"reported": {"inputTokens": -1}}}}]
)
def test_damaged_spending_is_a_user_error(data):
    with pytest.raises(UserError, match="--resume"):
        Spending.from_data(data)


@pytest.fixture
def cache_file(tmp_path, monkeypatch):
    """Where tiktoken's encoding would be. Its loader, which can download, is replaced."""
    ranks = {bytes([byte]): byte for byte in range(256)}
    per_byte = tiktoken.Encoding(
        "bytes", pat_str=r"[\s\S]", mergeable_ranks=ranks, special_tokens={"<|e|>": 256}
    )
    monkeypatch.setattr(tiktoken, "get_encoding", lambda name: per_byte)
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    tokens._cached_encoding.cache_clear()
    yield tmp_path / tokens._CACHE_FILE
    tokens._cached_encoding.cache_clear()


@pytest.mark.parametrize("content", [None, b"damaged"])
def test_without_a_sound_cache_the_estimate_is_chars_over_four(cache_file, content):
    if content:
        cache_file.write_bytes(content)
    assert (estimator_name(), estimate_tokens("a" * 9), estimate_tokens("")) == ("chars/4", 3, 0)


def test_a_cached_encoding_is_used(cache_file, monkeypatch):
    cache_file.write_bytes(b"sound")
    monkeypatch.setattr(tokens, "_CACHE_SHA256", hashlib.sha256(b"sound").hexdigest())
    assert (estimator_name(), estimate_tokens("<|e|>" * 3000)) == ("tiktoken o200k_base", 15_000)


def test_we_check_the_very_file_that_tiktoken_would_load(monkeypatch):
    def identify(url, expected_hash):
        return hashlib.sha1(url.encode()).hexdigest(), expected_hash

    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", identify)
    assert openai_public.o200k_base()["mergeable_ranks"] == (tokens._CACHE_FILE, tokens._CACHE_SHA256)
