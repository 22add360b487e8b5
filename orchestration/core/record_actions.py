"""Gives runs, orders and other records the actions `count_KIND` and `list_KIND`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from django.db.models import Count, Q, QuerySet
from django.utils import timezone
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, create_model

from orchestration.core import actions
from orchestration.core.errors import Invalid, as_value_error
from orchestration.core.outcomes import Outcome, Verdict
from orchestration.core.people import visibility
from orchestration.core.util.periods import FORMS, parse_period, zone_names
from orchestration.core.util.registry import Registry

MOST_LISTED = 50


@dataclass(frozen=True)
class Choice:
    where: Q
    dated: str = ""  # the date that a period means with it, if not the usual one


@dataclass(frozen=True)
class Named:
    """A filter by the name of something else, such as a workflow."""

    lookup: str
    known: Callable[[], Iterable[str]]


@dataclass(frozen=True, kw_only=True)
class Records:
    name: str  # plural
    permission: str
    rows: Callable[[], QuerySet[Any]]
    status_field: str
    dates: Mapping[str, str]  # fields by verb; the first is the usual one
    choices: Mapping[str, Mapping[str, Choice]]  # by argument, then by value
    names: Mapping[str, Named] = field(default_factory=dict)  # by argument
    about: Callable[[Any], str]  # a row in a few words


def exactly(column: str, values: Iterable[str], dated: str = "") -> dict[str, Choice]:
    return {str(value): Choice(Q(**{column: value}), dated) for value in values}


KINDS = Registry[Records]("kind of record")


def register(records: Records) -> None:
    KINDS.add(records.name, records)
    limit = Field(default=10, ge=1, le=MOST_LISTED, description="How many to give.")
    filters = _filters(records)
    listing = create_model("Listing", __base__=filters, limit=(int, limit))
    for verb, shape, does, gives in (
        ("count", filters, "Counts", "`by_status` splits it"),
        ("list", listing, "Lists the newest", "`items` holds each one's id, status, at and about"),
    ):
        actions.register(
            actions.Action(
                name=f"{verb}_{records.name}",
                description=f"{does} {records.name}. `value` is how many match, and {gives}.",
                arguments=shape,
                perform=partial(_read, records),
                permission=records.permission,
                writes=actions.never,
            )
        )


def _period(text: str) -> str:
    with as_value_error():
        parse_period(text or "today", timezone.now())
    return text


def _zone(name: str) -> str:
    if name and name not in zone_names():
        raise ValueError("give a time zone's name, such as Europe/Berlin")
    return name


def _filters(records: Records) -> type[BaseModel]:
    def one_of(values: Iterable[str], description: str) -> tuple[Any, Any]:
        return Literal[tuple(values)] | None, Field(default=None, description=description)

    fields: dict[str, Any] = {
        name: one_of(values, f"Only those of this {name}.")
        for name, values in records.choices.items()
    }
    for name in records.names:
        fields[name] = (str, Field(default="", description=f"Only those of this {name}."))
    period = Field(default="", description=f"In `time_zone`: {FORMS}.")
    fields["period"] = (Annotated[str, AfterValidator(_period)], period)
    zone = Field(default="", description="Such as Europe/Berlin. UTC, or in a plan its asker's.")
    fields["time_zone"] = (Annotated[str, AfterValidator(_zone)], zone)
    fields["dated"] = one_of(records.dates, "Which date the period means. The status decides.")
    model: type[BaseModel] = create_model(
        "Filters", __config__=ConfigDict(extra="forbid"), **fields
    )
    return model


def _read(records: Records, call: actions.Invocation) -> Outcome:
    wanted = {name: value for name, value in call.arguments.model_dump().items() if value}
    chosen = [each[wanted[name]] for name, each in records.choices.items() if name in wanted]
    rows = visibility.visible(records.rows(), call.actor).filter(*(each.where for each in chosen))
    if not call.is_personal:
        rows = visibility.shareable(rows, call.team)
    for name in records.names.keys() & wanted.keys():
        if wanted[name] not in visibility.visible(records.names[name].known(), call.actor):
            raise Invalid("unknown_name", f"There is no {name} named {wanted[name]!r}.")
        rows = rows.filter(**{records.names[name].lookup: wanted[name]})
    dated = next(filter(None, [wanted.get("dated"), *(c.dated for c in chosen), *records.dates]))
    column = records.dates[dated]
    result: dict[str, Any] = {"dated": dated}
    if "period" in wanted:
        now = timezone.now().astimezone(ZoneInfo(wanted.get("time_zone", "UTC")))
        period = parse_period(wanted["period"], now)
        bounds = {f"{column}__gte": period.since, f"{column}__lt": period.until}
        rows = rows.filter(**{test: at for test, at in bounds.items() if at})
        result["period"] = str(period)
        result |= {"time_zone": wanted["time_zone"]} if "time_zone" in wanted else {}
    rows = rows.filter(**{f"{column}__isnull": False})
    by_status = rows.values_list(records.status_field).annotate(Count("pk"))
    result["by_status"] = dict(by_status.order_by(records.status_field))
    result["value"] = sum(result["by_status"].values())
    if "limit" in wanted:
        newest = rows.order_by(f"-{column}", "-pk")[: wanted["limit"]]
        result["items"] = [_item(records, row, column) for row in newest]
    return Outcome(Verdict.OK, f"Found {result['value']:,}", result)


def _item(records: Records, row: Any, column: str) -> dict[str, Any]:
    return {
        "id": row.pk,
        "name": str(row),
        "status": getattr(row, records.status_field),
        "at": getattr(row, column).isoformat(timespec="seconds"),
        "about": records.about(row),
        "url": row.get_absolute_url(),
    }
