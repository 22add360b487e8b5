from django.apps import AppConfig


class CoreConfig(AppConfig):
    name = "orchestration.core"
    label = "core"
    verbose_name = "Operations"

    def ready(self) -> None:
        from orchestration.core import actions
        from orchestration.core.outbound.http_action import HTTP

        actions.register(HTTP)
