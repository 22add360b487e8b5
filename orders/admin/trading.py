from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from unfold.widgets import UnfoldAdminDecimalFieldWidget, UnfoldAdminSelectWidget

from orchestration.core.admin.settings import Audited
from orders.fields import ExactDecimalField
from orders.models import TradingRules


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
