from argparse import ArgumentParser

from orchestration.core.management import base
from orchestration.core.management.base import Options, actor_of
from workflows.api.triggers import FiringSerializer, TriggerSerializer
from workflows.triggers import registry

MOST_LISTED = 50


class Command(base.Command):
    help = "Lists and switches the schedules and webhooks of published workflows."

    def add_arguments(self, parser: ArgumentParser) -> None:
        commands = base.Subcommands(parser)
        commands.add("list", self.list)
        named = [commands.add("secret", self.secret, acts=True), commands.add("show", self.show)]
        for word in ("on", "off"):
            named.append(commands.add(word, self.switch, acts=True, says=f"Switches one {word}."))
            named[-1].set_defaults(word=word)
            named[-1].add_argument("--reason", default="")
        for each in named:
            each.add_argument("trigger", help="Its id, or a webhook's name.")

    def list(self, options: Options) -> None:
        """Lists them."""
        rows = [dict(TriggerSerializer(each).data) for each in registry.current()]
        self.report(options, rows, base.table(rows, "No published workflow has a trigger."))

    def show(self, options: Options) -> None:
        """Lists a schedule's latest due instants: fired, missed or refused."""
        firings = registry.find_trigger(options["trigger"]).firings.order_by("-due_at")
        rows = [dict(FiringSerializer(each).data) for each in firings[:MOST_LISTED]]
        self.report(options, rows, base.table(rows, "It has not been due yet."))

    def switch(self, options: Options) -> None:
        trigger = registry.switch(
            trigger_id=options["trigger"],
            on=options["word"] == "on",
            actor=actor_of(options),
            reason=options["reason"],
        )
        self.report(options, TriggerSerializer(trigger).data, f"{trigger} is {options['word']}.")

    def secret(self, options: Options) -> None:
        """Prints a new secret for a webhook. An earlier one stops working."""
        trigger, secret = registry.renew_secret(
            trigger_id=options["trigger"], actor=actor_of(options)
        )
        shown = TriggerSerializer(trigger).data
        self.tell(f"Post to {shown['url']} and sign with this (shown only once):")
        self.report(options, {**shown, "webhook_secret": secret}, secret)
