"""The part of `doctor` that says who can get in, and which restrictions are not in use."""

from collections.abc import Iterator

from django.conf import settings
from knox.models import AuthToken

from opsconsole.signin import passwords, second_factor
from orchestration.core.models import Connection, ConnectionType, Team, User
from orchestration.core.util.words import name_some
from workflows.language.steps.approve import Approve
from workflows.selectors import current_versions

_MOST_NAMED = 10


def sign_in_problems() -> Iterator[str]:
    if name := settings.OPSCONSOLE_EMERGENCY_USER:
        user = User.objects.filter(username=name, is_active=True).first()
        if not (user and passwords.may_use_one(user) and user.has_usable_password()):
            yield f"The emergency user {name} cannot log in with a password. See `user list`."
    if name := settings.OPSCONSOLE_MAIL_CONNECTION:
        server = Connection.objects.filter(name=name).first()
        if not (server and server.type == ConnectionType.MAIL):
            yield f"OPSCONSOLE_MAIL_CONNECTION is {name}, which is no mail connection."


def left_open() -> Iterator[str]:
    undecided = [
        f"{version.workflow} ({step.id})"
        for version in current_versions()
        for _, step in version.definition.every_step()
        if isinstance(step, Approve) and not step.deciders
    ]
    broad = AuthToken.objects.filter(scopes=None).values_list("token_key", flat=True)
    staff = User.objects.filter(is_active=True, is_staff=True).order_by("username")
    by_password = (each for each in staff if passwords.may_use_one(each))
    unguarded = [each.username for each in by_password if not second_factor.has_one(each)]
    for names, said in (
        (undecided, "An approver of any team can decide {}. Add `deciders`."),
        (list(broad), "These tokens have all their users' rights: {}. See `token create --scope`."),
        (unguarded, "These log in with a password alone: {}. See OPSCONSOLE_REQUIRE_2FA."),
    ):
        if names:
            yield said.format(name_some(names, _MOST_NAMED))
    if Team.objects.count() > 2 and not Team.objects.filter(is_private=True).exists():
        yield "All staff see every team's work. See `team add SLUG --private`."
    if settings.OPSCONSOLE_REQUIRE_SSO and not settings.OPSCONSOLE_EMERGENCY_USER:
        yield "Nobody can log in while the provider is down. See OPSCONSOLE_EMERGENCY_USER."
