from django.apps import AppConfig


class BuilderConfig(AppConfig):
    name = "workflows.builder"
    verbose_name = "Builder"

    def ready(self) -> None:
        from orchestration.core import roles
        from orchestration.core.privacy import erasure, retention
        from workflows.builder import pruning

        retention.register(pruning.RULE)
        erasure.register_places(pruning.PLACE)
        roles.grant(["author"], "builder.view_draft", "builder.change_draft")
