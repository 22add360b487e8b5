from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.core.errors import Invalid
from orchestration.core.outbound import gate
from orchestration.core.queue.retry import RetryPolicy
from orchestration.core.util import exact_json
from orchestration.core.util.durations import format_duration, parse_duration
from orchestration.core.util.values import (
    decode_text,
    make_storable,
    parse_json,
    require_storable,
    size_exceeds,
)

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(st.characters()), inner, max_size=3)
    ),
    max_leaves=8,
)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("30s", 30),
        ("1h 30m", 5400),
        ("1h30m", 5400),
        (" 5  Minutes", 300),
        ("1.5h", 5400),
        ("1 day and 2 hours", 93600),
    ],
)
def test_durations(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize(
    "text", ["", "30", 30, "-1s", "1 month", "1,5h", "h", "99999d", None, "1e9s"]
)
def test_what_is_not_a_duration(text):
    with pytest.raises(Invalid, match=r"duration|limit"):
        parse_duration(text)


@seeded
@given(st.integers(0, 10**8))
def test_a_duration_reads_back(seconds):
    assert parse_duration(format_duration(timedelta(seconds=seconds))).total_seconds() == seconds


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"a": {"b": ["x\\u0000"]}}', r"input\.a\.b\.0 holds a NUL"),
        ('{"a": "\\ud800"}', r"input\.a holds a lone surrogate"),
        ('{"a": NaN}', r"input\.a is NaN"),
        ('{"a": 1e999}', r"input\.a is NaN or Infinity"),
        ('{"a\\u0000": 1}', "A key in input"),
        pytest.param("[" * 65 + "]" * 65, "64 levels", id="deep"),
        pytest.param("[" * 100_000, "64 levels", id="very deep"),
        pytest.param("9" * 5000, "too many digits", id="long number"),
        ("{'a': 1}", "line 1, column 2"),
    ],
)
def test_bad_json_is_refused_by_name(text, words):
    with pytest.raises(Invalid, match=words):
        parse_json(text, "input")


@seeded
@given(any_json)
def test_anything_can_be_made_storable_and_measured(value):
    mended, notes = make_storable(value)
    require_storable(mended)
    assert notes or mended == value
    size = len(exact_json.encode(mended))
    assert not size_exceeds(mended, 2 * size)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_people_save_them(encoding):
    assert decode_text("é\r\nb".encode(encoding), "f") == "é\nb"


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16-le"])
def test_other_encodings_are_refused(encoding):
    with pytest.raises(Invalid, match="Save it as UTF-8"):
        decode_text("é\nb".encode(encoding), "f")


@pytest.mark.parametrize(
    ("made", "spent", "retry_after", "jitter", "pause"),
    [
        (1, 0, 0, 0, 30),
        (2, 30, 0, 0, 60),
        (2, 30, 0, 1, 72),
        (3, 90, 0, 0, None),
        (1, 0, 600, 0, 600),
        (1, 0, 3601, 0, None),
        (1, 3570, 0, 1, 30),
        (1, 3571, 0, 0, None),
    ],
)
def test_the_retry_policy(made, spent, retry_after, jitter, pause):
    at = RetryPolicy().next_attempt(
        attempts_made=made,
        began_at=NOON - timedelta(seconds=spent),
        now=NOON,
        retry_after=timedelta(seconds=retry_after),
        jitter=jitter,
    )
    assert at == (pause and NOON + timedelta(seconds=pause))


@pytest.mark.parametrize(
    ("rate", "seconds"), [("10/s", 0.1), ("500 / 15m", 1.8), ("60 per Minute", 1)]
)
def test_rates(rate, seconds):
    assert gate.interval_of(rate) == timedelta(seconds=seconds)


@pytest.mark.parametrize("rate", ["0/s", "10", "ten/s", "10/0s", "10/parsec"])
def test_what_is_not_a_rate(rate):
    with pytest.raises(Invalid, match="not a rate"):
        gate.interval_of(rate)


@seeded
@given(st.lists(st.integers(0, 3000), max_size=40), st.integers(1, 3000))
def test_granted_slots_are_never_closer_than_the_interval(gaps, milliseconds):
    interval, now, state = timedelta(milliseconds=milliseconds), NOON, (None, None)
    granted = NOON - interval
    for gap in gaps:
        now += timedelta(milliseconds=gap)
        slot = gate.take_slot(
            interval=interval, next_call_at=state[0], queue_ends_at=state[1], now=now
        )
        state = slot.next_call_at, slot.queue_ends_at
        assert slot.at >= now
        if slot.granted:
            assert slot.at - granted >= interval
            granted = slot.at
