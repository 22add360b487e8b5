"""Cron schedules in a time zone."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from orchestration.core.errors import Invalid

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_LONGEST = 120


@cache
def zones() -> dict[str, str]:
    """By their names in lower case."""
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime"})}


@dataclass(frozen=True)
class Schedule:
    expression: str
    zone: str

    @classmethod
    def of(cls, text: str, zone: str) -> "Schedule":
        expression = " ".join(text.split())
        schedule = cls(_NICKNAMES.get(expression.lower(), expression.upper()), zone)
        if len(expression) > _LONGEST:
            raise Invalid("bad_cron", f"It is longer than {_LONGEST} characters.")
        try:
            next(schedule.after(datetime(2000, 1, 1, tzinfo=UTC)))
        except CronSimError as error:
            raise Invalid("bad_cron", f"{error}.") from error
        except StopIteration:
            raise Invalid("bad_cron", "That day never comes.") from None
        return schedule

    def __str__(self) -> str:
        return f"{self.expression} ({self.zone})"

    @property
    def names_both_days(self) -> bool:
        *_, day, _, weekday = self.expression.split()
        return not (day.startswith("*") or weekday.startswith("*"))

    def after(self, moment: datetime) -> Iterator[datetime]:
        """The due instants, in UTC, each later than the last.

        A fixed local time that a clock change skips is due at the change. One that it repeats is
        due the first time only.
        """
        for local in CronSim(self.expression, moment.astimezone(ZoneInfo(self.zone))):
            # Compared in UTC, because local times ignore which side of a change they are on.
            if (due := local.astimezone(UTC)) > moment:
                moment = due
                yield due

    def in_words(self) -> str:
        return f"{CronSim(self.expression, datetime.now(UTC)).explain()}, {self.zone} time"
