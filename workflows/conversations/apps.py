from django.apps import AppConfig


class ConversationsConfig(AppConfig):
    name = "workflows.conversations"

    def ready(self) -> None:
        from orchestration.core import actions, roles, subjects
        from orchestration.core.privacy import erasure, retention
        from orchestration.core.queue import handlers
        from workflows.conversations import closing, erasing, lapsing, pruning
        from workflows.conversations.conversation_kind import ConversationKind
        from workflows.conversations.say_action import SAY
        from workflows.engine import saving

        handlers.register(lapsing.HANDLER)
        handlers.register(closing.HANDLER)
        saving.when_finished.append(closing.notice)
        actions.register(SAY)
        subjects.register(ConversationKind())
        retention.register(pruning.RULE)
        erasure.register_finder(erasing.find)
        erasure.register_places(*erasing.PLACES)

        roles.grant(roles.ROLES, "conversations.view_conversation", "conversations.view_router")
        roles.grant(["operator", "author", "integration"], "conversations.send_message")
        roles.grant(["operator"], "conversations.answer_conversation")
        roles.grant(["operator", "author"], "conversations.teach_router")
        roles.grant(["author"], "conversations.change_router")
