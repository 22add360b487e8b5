"""The `keys` command: replaces the encryption key and the secret key."""

import shlex
from argparse import ArgumentParser
from dataclasses import asdict

from opsconsole.keys import rotation, store
from orchestration.core.crypto import encryption, keys
from orchestration.core.crypto.keys import ENCRYPTION, SECRET
from orchestration.core.management import base
from orchestration.core.management.base import Options, actor_of


class Command(base.Command):
    help = "Replaces the encryption key and the secret key: add, then switch, then retire."

    def add_arguments(self, parser: ArgumentParser) -> None:
        commands = base.Subcommands(parser)
        commands.add("list", self.list)
        commands.add("add", self.add, acts=True)
        commands.add("switch", self.switch, acts=True)
        commands.add("retire", self.retire, acts=True)
        discard = commands.add("discard", self.discard, acts=True)
        discard.add_argument("--confirm", action="store_true", help="It cannot be undone.")

    def list(self, options: Options) -> None:
        """Shows the ids of the keys that each running process has. The first is in use."""
        found = {"this command": keys.ids_of(keys.in_effect())}
        found |= {each.name: each.key_ids for each in rotation.running()}
        rows = [
            {"process": name, ENCRYPTION: ids.get(ENCRYPTION), SECRET: ids.get(SECRET)}
            for name, ids in found.items()
        ]
        self.report(options, rows, base.table(rows, ""))

    def add(self, options: Options) -> None:
        """Makes new keys, which are accepted but not used yet."""
        step = rotation.add(actor=actor_of(options))
        self._report(options, step, "Added new keys, not in use yet.", "Then run `keys switch`.")

    def switch(self, options: Options) -> None:
        """Puts the new keys to use, and seals every saved secret again."""
        step = rotation.switch(actor=actor_of(options))
        done = f"Switched to the new keys. Secrets sealed again: {step.resealed}."
        self._report(options, step, done, "Then run `keys retire`.")

    def retire(self, options: Options) -> None:
        """Drops the old keys. It signs out whoever has not used the console since the switch."""
        step = rotation.retire(actor=actor_of(options))
        done = f"Retired the old keys. Secrets sealed again: {step.resealed}."
        self._report(options, step, done, "Then take a backup.")

    def discard(self, options: Options) -> None:
        """After keys.json is lost, gives up recognising what was erased, so that work goes on."""
        confirm = options["confirm"]
        lost = rotation.discard_lost(confirm=confirm, actor=actor_of(options))
        verb = "Discarded" if confirm else "This would discard"
        lines = [
            f"{verb} the hash keys of: {', '.join(lost)}.",
            "What was erased is then not recognised: an erased contact can be written to, and an "
            "erased write or request can be made again.",
            "Repeat each erasure that you have a record of." if confirm else "Add --confirm.",
        ]
        self.report(options, {"discarded": confirm, "purposes": lost}, lines)

    def _report(self, options: Options, step: rotation.Step, done: str, then: str) -> None:
        lines = [done]
        if unreadable := encryption.unreadable(keys.in_effect()[ENCRYPTION]):
            lines.append(f"No key opens these: {', '.join(unreadable)}. `doctor` says what to do.")
        if store.set_by_environment() != {ENCRYPTION, SECRET}:
            lines.append(f"Copy {store.path()} to any other machines.")
        if step.variables:
            lines += ["Set these on every machine, and in this shell:", ""]
            lines += [f"{name}={shlex.quote(value)}" for name, value in step.variables.items()]
            lines.append("")
        lines.append(f"Restart every worker and console. {then}")
        self.report(options, asdict(step) | {"unreadable": unreadable}, lines)
