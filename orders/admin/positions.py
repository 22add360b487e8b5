"""The console's pages for positions and for the trading rules."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern
from unfold.widgets import (
    UnfoldAdminDecimalFieldWidget,
    UnfoldAdminSelectWidget,
    UnfoldAdminTextInputWidget,
)

from orchestration.core.admin.audited import Audited
from orchestration.core.admin.base import Pages, ReadOnlyAdmin
from orchestration.core.util.dollars import without_sign
from orders import money
from orders.fields import ExactDecimalField
from orders.models import Position, TradingRules, Venue

_IN_DOLLARS = ("second_person_above", "per_order", "per_day")


class DollarsField(forms.DecimalField):
    def to_python(self, value: Any) -> Any:
        try:
            return super().to_python(without_sign(value))
        except ValueError as error:
            raise forms.ValidationError(f"It {error}.") from error


@admin.register(Position)
class PositionsAdmin(Pages, ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [self.route("", self.positions, "changelist")]

    def positions(self, request: HttpRequest) -> HttpResponse:
        held = (
            Position.objects.exclude(quantity=money.ZERO).select_related("venue").order_by("symbol")
        )
        return self.page(
            request,
            "orders/positions.html",
            "Positions",
            positions=held,
            venues=Venue.objects.all(),
        )


@admin.register(TradingRules)
class TradingRulesAdmin(Audited):
    purpose = "Who approves orders, and the limits that orders are held to."
    list_display = ["__str__", "switch", "default_venue", "second_person_above"]
    formfield_overrides = {ExactDecimalField: {"widget": UnfoldAdminDecimalFieldWidget}}

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        # Django would add links to a team's edit page, and teams have none.
        if db_field.is_relation:
            return db_field.formfield(widget=UnfoldAdminSelectWidget)
        if db_field.name in _IN_DOLLARS:  # a number box would not take the sign
            widget = UnfoldAdminTextInputWidget({"inputmode": "decimal"})
            return db_field.formfield(form_class=DollarsField, widget=widget)
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def save_model(self, request: HttpRequest, obj: TradingRules, form: Any, change: bool) -> None:
        # Read anew under lock, or saving could undo a halt that came in meanwhile.
        obj.switch = TradingRules.objects.select_for_update().get().switch
        super().save_model(request, obj, form, change)
