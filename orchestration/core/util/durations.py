"""Durations as people write them: `30s`, `1h 30m`, `5 minutes`."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer

from orchestration.core.errors import Invalid, as_value_error

LONGEST = timedelta(days=3650)

_SECONDS_PER_UNIT = {
    spelling: seconds
    for seconds, spellings in {
        0.001: "ms millisecond milliseconds",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        604800: "w week weeks",
    }.items()
    for spelling in spellings.split()
}
_PART = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,6})?) ?([a-z]+)(?:,? and |, ?| )?")


def parse_duration(value: object) -> timedelta:
    text = " ".join(str(value).lower().split())
    seconds, position = 0.0, 0
    while part := _PART.match(text, position):
        if part[2] not in _SECONDS_PER_UNIT:
            break
        seconds += float(part[1]) * _SECONDS_PER_UNIT[part[2]]
        position = part.end()
    if not text or position < len(text):
        raise Invalid(
            "bad_duration",
            f"{str(value)[:40]!r} is not a duration. Write a number and a unit, "
            "like 30s, 5m, 2h, 14d or 1h 30m.",
        )
    if seconds > LONGEST.total_seconds():
        raise Invalid("bad_duration", f"{text[:40]!r} is longer than the limit of {LONGEST.days}d.")
    return timedelta(seconds=seconds)


def _read_setting(text: object) -> timedelta:
    with as_value_error():
        duration = parse_duration(text)
    if duration < timedelta(seconds=1):
        raise ValueError("it must be at least 1s")
    return duration


def format_duration(duration: timedelta) -> str:
    """Exact to the second, in a form that `parse_duration` reads back."""
    if timedelta(0) < duration < timedelta(seconds=1):
        return f"{round(duration.total_seconds() * 1000)}ms"
    left, parts = round(duration.total_seconds()), []
    for unit, seconds in (("d", 86400), ("h", 3600), ("m", 60), ("s", 1)):
        count, left = divmod(left, seconds)
        if count:
            parts.append(f"{count}{unit}")
    return " ".join(parts) or "0s"


# A setting of at least a second, read from and saved as the text that people type.
Duration = Annotated[timedelta, BeforeValidator(_read_setting), PlainSerializer(format_duration)]
