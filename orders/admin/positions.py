from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern

from orchestration.core.admin.base import Pages, ReadOnlyAdmin
from orders import money
from orders.models import Position, Venue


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
