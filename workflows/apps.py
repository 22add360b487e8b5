"""Registers runs and triggers with core."""

from django.apps import AppConfig


class WorkflowsConfig(AppConfig):
    name = "workflows"

    def ready(self) -> None:
        from orchestration.core.privacy.erasure import Finder
        from orchestration.core.registration import Registration, register
        from orchestration.core.roles import ROLES
        from workflows import erasing, pruning, publishing, succession
        from workflows.engine import children, turns
        from workflows.run_kind import RunKind
        from workflows.run_records import RUNS
        from workflows.triggers import scheduler
        from workflows.triggers.trigger_kind import TriggerKind

        registration = Registration(
            name=self.name,
            subjects=[RunKind(), TriggerKind()],
            handlers=[*turns.HANDLERS, scheduler.HANDLER],
            actions=[children.ACTION],
            records=[RUNS],
            pausable={"workflow": publishing.names},
            retention_rules=pruning.RULES,
            erasure_finder=Finder(erasing.find, stage=1),
            erasure_places=erasing.PLACES,
            handover=succession.hand_over,
            grants={
                ROLES: ["workflows.view_workflow", "workflows.view_run"],
                ("operator", "author", "integration"): ["workflows.start_run"],
                ("operator", "integration"): ["workflows.cancel_run"],
                ("author",): ["workflows.publish_workflow", "workflows.key_webhook"],
                ("operator", "author"): ["workflows.switch_trigger"],
            },
        )
        register(registration)
