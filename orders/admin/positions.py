"""The console's pages for positions and for the trading rules."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern
from unfold.widgets import UnfoldAdminDecimalFieldWidget, UnfoldAdminSelectWidget

from orchestration.core.admin.base import Pages, ReadOnlyAdmin
from orchestration.core.admin.settings import Audited
from orders import money
from orders.fields import ExactDecimalField
from orders.models import Position, TradingRules, Venue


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
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def save_model(self, request: HttpRequest, obj: TradingRules, form: Any, change: bool) -> None:
        # Saving every field could undo a halt that came in meanwhile.
        obj.save(update_fields=form.changed_data)
