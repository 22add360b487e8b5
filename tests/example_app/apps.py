from django.apps import AppConfig
from pydantic import BaseModel, ConfigDict, Field

from orchestration.core import actions
from orchestration.core.errors import Refused
from orchestration.core.outbound.outcomes import Outcome, Verdict


class Membership(BaseModel):
    model_config = ConfigDict(extra="forbid")

    username: str = Field(description="Who joins.")
    group: str


def join_group(call: actions.Invocation) -> Outcome:
    from django.contrib.auth.models import Group

    from orchestration.core.actors import find_user

    group = Group.objects.filter(name=call.arguments.group).first()
    if group is None:
        raise Refused("unknown_group", f"There is no group {call.arguments.group}.")
    find_user(call.arguments.username).groups.add(group)
    return Outcome(Verdict.OK, f"Joined {group}", {"group_id": group.pk})


class PeopleConfig(AppConfig):
    name = "tests.example_app"

    def ready(self) -> None:
        actions.register(
            actions.Action(
                name="people.join_group",
                description="Adds a user to a group.",
                arguments=Membership,
                perform=join_group,
                permission="core.change_user",
                in_transaction=True,
                literal=frozenset({"group"}),
            )
        )
