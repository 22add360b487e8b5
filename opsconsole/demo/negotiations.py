"""Starts the demo's negotiations, one with each scripted contact."""

from django.db import transaction

from opsconsole.demo import steam, workflows
from opsconsole.demo.steam import PretendSteam
from orchestration.core.actors import Actor
from orchestration.core.crypto import encryption
from orchestration.core.people import teams
from orchestration.negotiations import accounts, playbooks, services
from orchestration.negotiations.models import Account
from orchestration.negotiations.rules import Topic

_SHORTENED = {
    **{f"{topic}_delays": "20s, 30s, 40s" for topic in Topic},
    "message_delay": "5s",
    "consult_delay": "5s",
    "remove_after": "1m",
    "retry_delay": "30s",
    "private_recheck": "1m",
    "idle_limit": "10m",
    "decision_window": "1s",
}


@transaction.atomic
def install(steam: PretendSteam) -> None:
    """Safe to repeat: later calls only point things at the sandbox's new port."""
    actor = Actor(teams.administrator_on_duty(), "demo")
    workflows.connect("pretend-gateway", steam.url, actor)
    workflows.connect("pretend-market", steam.url, actor, rate_limit="50/s")
    if not Account.objects.exists():
        _populate(actor)
    for account in Account.objects.all():
        steam.secrets[account.name] = encryption.unseal(account.sealed_secret)


def _populate(actor: Actor) -> None:
    playbooks.copy_playbook(name="demo", actor=actor)
    playbooks.change_playbook(name="demo", changes=_SHORTENED, actor=actor)
    for name, steam_id in steam.ACCOUNTS.items():
        accounts.add_account(
            name=name,
            steam_id=steam_id,
            owner="ops",
            playbook="demo",
            gateway="pretend-gateway",
            market="pretend-market",
            is_base=name == steam.BASE,
            actor=actor,
        )
    for number, part in enumerate(steam.CAST, steam.FIRST_ID):
        services.start_negotiation(
            account=steam.FRONT,
            contact=str(number),
            source=part.source,
            name=part.name,
            actor=actor,
        )
