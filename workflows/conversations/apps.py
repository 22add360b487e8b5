"""Registers conversations with core."""

from django.apps import AppConfig


class ConversationsConfig(AppConfig):
    name = "workflows.conversations"

    def ready(self) -> None:
        from orchestration.core.privacy.erasure import Finder
        from orchestration.core.registration import Registration, register
        from orchestration.core.roles import ROLES
        from workflows.conversations import closing, erasing, lapsing, pruning
        from workflows.conversations.conversation_kind import ConversationKind
        from workflows.conversations.say_action import SAY

        registration = Registration(
            name=self.name,
            subjects=[ConversationKind()],
            handlers=[lapsing.HANDLER, closing.HANDLER],
            actions=[SAY],
            retention_rules=[pruning.RULE],
            erasure_finder=Finder(erasing.find),
            erasure_places=erasing.PLACES,
            grants={
                ROLES: ["conversations.view_conversation", "conversations.view_router"],
                ("operator", "author", "integration"): ["conversations.send_message"],
                ("operator",): ["conversations.answer_conversation"],
                ("operator", "author"): ["conversations.teach_router"],
                ("author",): ["conversations.change_router"],
            },
        )
        register(registration)
