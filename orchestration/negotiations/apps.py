from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class NegotiationsConfig(AppConfig):
    name = "orchestration.negotiations"

    def ready(self) -> None:
        from orchestration.core import actions, record_actions, roles, subjects
        from orchestration.core.inbox import handover
        from orchestration.core.outbound import pauses
        from orchestration.core.privacy import erasure, retention
        from orchestration.core.queue import handlers
        from orchestration.negotiations import erasing, gateway, pruning, succession, worker
        from orchestration.negotiations.models import Account
        from orchestration.negotiations.negotiation_kind import NegotiationKind
        from orchestration.negotiations.queues import runner
        from orchestration.negotiations.records import NEGOTIATIONS

        for handler in (worker.HANDLER, *runner.HANDLERS):
            handlers.register(handler)
        actions.register(gateway.ACTION)
        record_actions.register(NEGOTIATIONS)
        subjects.register(NegotiationKind())
        handover.register(succession.hand_over)
        retention.register(pruning.RULE, pruning.DOUBTFUL_STOPS)
        erasure.register_finder(erasing.find, stage=-1)  # it adds their id to what is looked for
        erasure.register_places(*erasing.PLACES)
        pauses.register("account", lambda: Account.objects.values_list("name", flat=True))

        roles.grant(roles.ROLES, "negotiations.view_negotiation", "negotiations.view_account")
        roles.grant(roles.STAFF, "negotiations.view_playbook")
        roles.grant(["operator", "integration"], "negotiations.start_negotiation")
        roles.grant(["operator"], "negotiations.steer_negotiation")
        roles.grant(["operator"], "negotiations.add_account", "negotiations.change_account")
        roles.grant(["author"], "negotiations.change_playbook")
        post_migrate.connect(_install_defaults, sender=self)


def _install_defaults(*, apps: Any = None, **signal: Any) -> None:
    from orchestration.negotiations.models import DEFAULT_PLAYBOOK, Playbook
    from orchestration.negotiations.terms import Terms

    if apps is None or "playbook" in apps.all_models["negotiations"]:
        defaults = {"settings": Terms().model_dump(mode="json")}
        Playbook.objects.get_or_create(name=DEFAULT_PLAYBOOK, defaults=defaults)
