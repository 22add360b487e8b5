from django.apps import AppConfig


class WorkflowsConfig(AppConfig):
    name = "workflows"

    def ready(self) -> None:
        from orchestration.core import roles, subjects
        from orchestration.core.outbound import holds
        from orchestration.core.queue import handlers
        from workflows.engine import turns
        from workflows.models import Workflow
        from workflows.run_kind import RunKind

        for handler in turns.HANDLERS:
            handlers.register(handler)
        subjects.register(RunKind())
        holds.register("workflow", lambda: Workflow.objects.values_list("name", flat=True))

        roles.grant(roles.ROLES, "workflows.view_workflow", "workflows.view_run")
        roles.grant(["operator", "author", "integration"], "workflows.start_run")
        roles.grant(["operator", "integration"], "workflows.cancel_run")
        roles.grant(["author"], "workflows.publish_workflow")
