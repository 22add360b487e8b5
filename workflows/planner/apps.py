from django.apps import AppConfig


class PlannerConfig(AppConfig):
    name = "workflows.planner"
    verbose_name = "Planner"

    def ready(self) -> None:
        from orchestration.core import actions, roles, subjects
        from orchestration.core.inbox import handover
        from orchestration.core.privacy import erasure, retention
        from orchestration.core.queue import handlers
        from workflows.engine import saving
        from workflows.planner import erasing, pruning, succession, turns
        from workflows.planner.plan_kind import PlanKind
        from workflows.planner.tools import calculate, http_value, search, weather

        for handler in turns.HANDLERS:
            handlers.register(handler)
        saving.when_finished.append(turns.notice)
        actions.register(calculate.CALCULATE)
        actions.register(http_value.HTTP_VALUE)
        actions.register(search.SEARCH_WEB)
        actions.register(weather.GET_WEATHER)
        subjects.register(PlanKind())
        handover.register(succession.hand_over)
        retention.register(pruning.RULE)
        erasure.register_finder(erasing.find, stage=2)
        erasure.register_places(erasing.PLACE)

        roles.grant(roles.ROLES, "planner.view_plan", "planner.ask_question")
        roles.grant(roles.ROLES, "planner.view_httptool")
        roles.grant(["author"], "planner.change_httptool")
