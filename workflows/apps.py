from django.apps import AppConfig


class WorkflowsConfig(AppConfig):
    name = "workflows"

    def ready(self) -> None:
        from orchestration.core import actions, record_actions, roles, subjects
        from orchestration.core.inbox import handover
        from orchestration.core.outbound import pauses
        from orchestration.core.privacy import erasure, retention
        from orchestration.core.queue import handlers
        from workflows import erasing, pruning, publishing, succession
        from workflows.engine import children, turns
        from workflows.run_kind import RunKind
        from workflows.run_records import RUNS
        from workflows.triggers import scheduler
        from workflows.triggers.trigger_kind import TriggerKind

        for handler in (*turns.HANDLERS, scheduler.HANDLER):
            handlers.register(handler)
        actions.register(children.ACTION)
        record_actions.register(RUNS)
        subjects.register(RunKind())
        subjects.register(TriggerKind())
        handover.register(succession.hand_over)
        retention.register(*pruning.RULES)
        erasure.register_finder(erasing.find, stage=1)
        erasure.register_places(*erasing.PLACES)
        pauses.register("workflow", publishing.names)

        roles.grant(roles.ROLES, "workflows.view_workflow", "workflows.view_run")
        roles.grant(["operator", "author", "integration"], "workflows.start_run")
        roles.grant(["operator", "integration"], "workflows.cancel_run")
        roles.grant(["author"], "workflows.publish_workflow", "workflows.key_webhook")
        roles.grant(["operator", "author"], "workflows.switch_trigger")
