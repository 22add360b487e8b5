from typing import Any

from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate
from django.urls import register_converter
from django.urls.converters import IntConverter


class _IdConverter(IntConverter):
    regex = "[0-9]{1,18}"  # anything longer would overflow the database's integers


class CoreConfig(AppConfig):
    name = "orchestration.core"
    label = "core"
    verbose_name = "Operations"

    def ready(self) -> None:
        from orchestration.core import actions, record_actions, roles, subjects
        from orchestration.core.db import sqlite_fairness
        from orchestration.core.inbox import delivery, ladder, notify_action, selectors
        from orchestration.core.models import Connection
        from orchestration.core.outbound import language_model, pauses
        from orchestration.core.outbound.client import HTTP
        from orchestration.core.outbound.connections import ConnectionKind
        from orchestration.core.privacy import core_tables, erasure, retention
        from orchestration.core.queue import handlers

        # Imported before a cluster forks, so that all its processes share one name.

        connection_created.connect(sqlite_fairness.install)
        register_converter(_IdConverter, "id")
        actions.register(HTTP)
        actions.register(notify_action.NOTIFY)
        actions.register(language_model.ACTION)
        record_actions.register(selectors.INCIDENTS)
        handlers.register(delivery.HANDLER)
        handlers.register(ladder.HANDLER)
        subjects.register(ConnectionKind())
        retention.register(*core_tables.RETENTION_RULES)
        erasure.register_places(*core_tables.PLACES)
        pauses.register("connection", lambda: Connection.objects.values_list("name", flat=True))

        viewed = "alert auditentry connection effect escalationpolicy event hold job"
        viewed += " languagemodel team"
        roles.grant(roles.STAFF, *(f"core.view_{model}" for model in viewed.split()))
        roles.grant(roles.ROLES, "core.view_incident")
        roles.grant(["operator", "approver"], "core.triage_incident", "core.hand_over_duty")
        roles.grant(["operator"], "core.resolve_incident", "core.pause_work")
        roles.grant(["approver"], "core.decide_approval")
        roles.grant(["operator", "author", "integration"], "core.use_connection", "core.notify")
        roles.grant(["operator", "integration"], "core.post_event", "core.view_event")
        post_migrate.connect(_install_defaults)
        post_migrate.connect(_install_schedule, sender=self)


def _install_defaults(*, apps: Any = None, **signal: Any) -> None:
    """Runs after each app, because an app's permissions exist only from then on."""
    from orchestration.core import roles
    from orchestration.core.models import EscalationPolicy
    from orchestration.core.people import teams

    if apps is not None and "team" not in apps.all_models["core"]:
        return
    roles.sync_groups()
    teams.administrators()
    EscalationPolicy.objects.get_or_create(pk=1)


def _install_schedule(*, apps: Any = None, **signal: Any) -> None:
    from orchestration.core.data import housekeeping

    if apps is None or "schedule" in apps.all_models["django_q"]:
        housekeeping.install_schedule()
