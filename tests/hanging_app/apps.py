"""Actions that hang, each in a way that a user's own could."""

import re
import time

from django.apps import AppConfig
from pydantic import BaseModel

from orchestration.core import actions
from orchestration.core.outbound.outcomes import Outcome, Verdict

ENDLESS_QUERY = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT COUNT(*) FROM n"


class Hang(BaseModel):
    how: str = "sleep"
    group: str = ""  # one of this name is made first


def hang(call):
    from django.contrib.auth.models import Group
    from django.db import connection

    if call.arguments.group:
        Group.objects.create(name=call.arguments.group)
    Group.objects.count()
    match call.arguments.how:
        case "sleep":
            time.sleep(3600)
        case "query":
            connection.cursor().execute(ENDLESS_QUERY)
        case "pattern":  # no other thread runs meanwhile
            re.fullmatch(r"(a+)+", "a" * 80 + "!")
    return Outcome(Verdict.OK, "It did not hang")


class HangingConfig(AppConfig):
    name = "tests.hanging_app"

    def ready(self):
        shared = {"arguments": Hang, "perform": hang, "permission": "core.notify"}
        for name, more in (
            ("hang.in_transaction", {"in_transaction": True}),
            ("hang.in_thread", {"writes": actions.never}),
        ):
            actions.register(actions.Action(name=name, description="Hangs.", **shared, **more))
