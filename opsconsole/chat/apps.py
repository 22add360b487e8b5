"""Registers the chat apps' jobs with core, and has them follow approvals."""

from django.apps import AppConfig


class ChatConfig(AppConfig):
    name = "opsconsole.chat"
    verbose_name = "Chat"

    def ready(self) -> None:
        from opsconsole.chat import accounts, incoming, outgoing, polling, privacy
        from orchestration.core.inbox import incidents
        from orchestration.core.registration import Registration, register

        registration = Registration(
            name=self.name,
            handlers=[*outgoing.HANDLERS, incoming.HANDLER, polling.HANDLER],
            retention_rules=privacy.RULES,
            erasure_places=privacy.PLACES,
            handover=accounts.hand_over,
        )
        register(registration)
        incidents.changed.connect(outgoing.follow)
