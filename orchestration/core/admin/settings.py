"""The console's pages for roles and the escalation policy."""

from collections.abc import Collection
from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group
from django.http import HttpRequest

from orchestration.core.admin.audited import AccessAdmin, Audited
from orchestration.core.models import EscalationPolicy
from orchestration.core.util.words import counted

admin.site.unregister(Group)


@admin.register(Group)
class RoleAdmin(AccessAdmin, auth_admin.GroupAdmin):
    people_lookup = "groups"

    def audited_values(self, row: Any, changed: Collection[str]) -> str:
        return f"{row.name}, with {counted(row.permissions.count(), 'permission')}"

    def audited_reason(self, form: Any) -> str:
        """Names the permissions, which would not fit in the entry's old and new values."""
        old, new = set(form.initial["permissions"]), set(form.cleaned_data["permissions"])
        return " ".join(
            f"{verb} {', '.join(sorted(each.codename for each in some))}."
            for verb, some in (("Gained", new - old), ("Lost", old - new))
            if some
        )


@admin.register(EscalationPolicy)
class LadderAdmin(Audited):
    purpose = (
        "An incident that nobody resolves climbs a rung at a time: from the person on call to the "
        "team's lead, and then to the administrators."
    )
    list_display = ["__str__", "rung_minutes", "urgent_minutes"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False
