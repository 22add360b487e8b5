from django.apps import AppConfig


class WorkflowsConfig(AppConfig):
    name = "workflows"

    def ready(self) -> None:
        from orchestration.core import actions, roles, subjects
        from orchestration.core.outbound import holds
        from orchestration.core.queue import handlers
        from workflows.engine import children, turns
        from workflows.models import Workflow
        from workflows.run_kind import RunKind
        from workflows.triggers import scheduler
        from workflows.triggers.trigger_kind import TriggerKind

        for handler in (*turns.HANDLERS, scheduler.HANDLER):
            handlers.register(handler)
        actions.register(children.ACTION)
        subjects.register(RunKind())
        subjects.register(TriggerKind())
        holds.register("workflow", lambda: Workflow.objects.values_list("name", flat=True))

        roles.grant(roles.ROLES, "workflows.view_workflow", "workflows.view_run")
        roles.grant(["operator", "author", "integration"], "workflows.start_run")
        roles.grant(["operator", "integration"], "workflows.cancel_run")
        roles.grant(["author"], "workflows.publish_workflow", "workflows.key_webhook")
        roles.grant(["operator", "author"], "workflows.switch_trigger")
