"""Who may do what, as the manual says. Whatever is not listed is for administrators alone."""

import re

from django.test import Client

from orchestration.core.actors import ENGINE
from orchestration.core.models import User
from orchestration.core.people import users

STAFF = "viewer operator approver author"
ROLES = f"{STAFF} integration"
EVERYONE = f"{ROLES} roleless stranger"

# By the name of the door. The first pattern that fits decides.
_SEES = {
    "login|open": EVERYONE,
    "index|jsi18n|password_change.*|logout|api-docs|schema|search": f"{ROLES} roleless",
    "builder_.*": "author",
    "(core_user|auth|knox|django_q)_.*": "",
    "(core|workflows|orders|negotiations|conversations|planner)_.*|app_list": STAFF,
    "(auditentry|hold|operation|variable)-.*|metrics": STAFF,
    "(workflow|run|trigger|event|router|conversation|plan|incident)-.*": ROLES,
    "storedfile-.*": ROLES,
    "(order|position|account|negotiation)-.*": ROLES,
}
_DOES = {
    "planner_plan_ask|plan-list": ROLES,
    "planner_plan_cancel|plan-cancel": "operator integration",
    "planner_httptool_(add|act edit|act remove)": "author",
    "builder_.*|workflows_workflow_publish|workflow-list": "author",
    "workflows_workflow_start|run-list|run-batch": "operator author integration",
    "workflows_run_repair.*|workflows_workflow_start_each|core_operation_.*": "operator",
    "run-(migrate|restart|restart-many|cancel-many|each)|operation-.*": "operator",
    "workflows_variable_.*|variable-.*": "operator",
    "workflows_workflow_archive|workflow-archive": "author",
    "storedfile-list": "operator author integration",
    "workflows_run_cancel|run-cancel|event-list": "operator integration",
    "workflows_workflow_trigger secret|trigger-secret": "author",
    "workflows_workflow_trigger (on|off)|trigger-(on|off)": "operator author",
    "core_incident_act (claim|reassign|snooze|comment)": "operator approver",
    "incident-claim": "operator",  # who can resolve the blocked run that is tried
    "incident-(reassign|snooze|comment)": "operator approver",
    "core_incident_(act|bulk) (approve|reject)": "approver",
    "core_incident_(act|bulk) .*|incident-resolve.*": "operator",
    "core_team_act hand_over": "operator approver",
    "core_hold_.*|hold-.*": "operator",
    "core_(connection|languagemodel)_act test": "operator author",
    "orders_order_propose|order-list": "operator approver author integration",
    "orders_order_(act approve|act reject|many|chat)": "approver",
    "orders_order_approve_many": "",  # only whoever was shown them
    "order-(approve|reject|chat)": "approver",
    "orders_order_(act cancel|act retry|switch)|order-(cancel|retry)": "operator approver",
    "position-list": "operator integration",
    "negotiations_negotiation_start|negotiation-(list|load)": "operator integration",
    "negotiations_(negotiation|account)_.*|(negotiation|account)-.*": "operator",
    "negotiations_playbook_.*": "author",
    "conversations_router_act (try|rehearse)|conversation-messages": "operator author integration",
    "conversations_router_teach": "operator author",
    "conversations_router_.*|router-list": "author",
    "conversations_conversation_write|conversation-reply": "operator",
}


def _listed(table, door):
    fitting = (names for pattern, names in table.items() if re.fullmatch(pattern, door))
    return {"admin", *next(fitting, "").split()}


def who_sees(door):
    return _listed(_SEES, door)


def who_does(door):
    return _listed(_DOES, door)


def _users(staff):
    roleless, _ = User.objects.get_or_create(username="roleless", is_staff=True)
    named = {role: staff(role) for role in ROLES.split()}
    return {"admin": User.objects.get(username="admin"), **named, "roleless": roleless}


def browsers(staff):
    """A signed-in client for each kind of person, and one for a stranger."""
    clients = {}
    for name, user in _users(staff).items():
        clients[name] = Client(raise_request_exception=False)
        clients[name].force_login(user)
    return clients | {"stranger": Client(raise_request_exception=False)}


def programs(staff):
    """The same people, with tokens in place of sessions."""
    return {
        name: Client(
            raise_request_exception=False,
            headers={"Authorization": f"Bearer {users.create_token(user=user, actor=ENGINE)[1]}"},
        )
        for name, user in _users(staff).items()
    } | {"stranger": Client()}
