from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any

from orchestration.core.errors import Refused
from orchestration.core.management import base
from orchestration.core.management.base import Options, actor_of
from orchestration.core.models import AuthKind, Connection
from orchestration.core.outbound import connections, saved_responses
from orchestration.core.teams import find_team


class Command(base.Command):
    help = "Manages the outside services that workflows call."

    def add_arguments(self, parser: ArgumentParser) -> None:
        commands = base.Subcommands(parser)
        _add_settings(commands.add("add", self.add, acts=True), new=True)
        _add_settings(commands.add("change", self.change, acts=True), new=False)
        test = commands.add("test", self.test, acts=True)
        test.add_argument("name")
        test.add_argument("--path", default="/", help="What to read. Default: the base URL.")
        commands.add("list", self.list)
        classify = commands.add("classify", self.classify)
        classify.add_argument("file", help="JSON lines of {status, content_type, body}.")
        classify.add_argument("--connection", help="Apply this connection's rules too.")

    def add(self, options: Options) -> None:
        """Saves an outside service."""
        saved = connections.add_connection(**_given(options))
        text = f"Saved the connection {saved}. Try it with `connection test {saved}`."
        self.report(options, _row(saved), text)

    def change(self, options: Options) -> None:
        """Changes the settings given, and keeps the rest."""
        saved = connections.change_connection(**_given(options))
        self.report(options, _row(saved), f"Saved the connection {saved}.")

    def test(self, options: Options) -> None:
        """Tries a connection with one read."""
        name = options["name"]
        outcome = connections.try_connection(
            name=name, path=options["path"], actor=actor_of(options)
        )
        if outcome.ok or options["json"]:
            data = {"outcome": outcome.verdict, "detail": outcome.detail}
            self.report(options, data, f"{name} answered: {outcome.detail}.")
        if not outcome.ok:
            hint = " If it has nothing at that path, choose another with --path." * bool(
                outcome.result
            )
            detail = outcome.detail.rstrip(".")
            raise Refused(
                "not_ok", f"The read from {name} failed ({outcome.verdict}): {detail}.{hint}"
            )

    def list(self, options: Options) -> None:
        """Lists the connections, without their secrets."""
        rows = [_row(connection) for connection in Connection.objects.all()]
        self.report(options, rows, base.table(rows, "There are no connections."))

    def classify(self, options: Options) -> None:
        """Tries soft-error detection on saved responses."""
        name = options["connection"]
        setting = connections.find_connection(name).soft_errors if name else []
        rows = saved_responses.classify_file(Path(options["file"]), setting)
        self.report(options, rows, base.table(rows, "The file holds no responses."))


def _add_settings(parser: ArgumentParser, *, new: bool) -> None:
    parser.allow_abbrev = False  # or `--secret VALUE` would be taken for --secret-env
    parser.add_argument("name")
    parser.add_argument("--url", required=new, help="Every request stays under this URL's origin.")
    parser.add_argument("--allow-private", action=BooleanOptionalAction)
    parser.add_argument("--owner", metavar="TEAM", help="Who hears of an outage.")
    parser.add_argument("--auth", choices=AuthKind.values, help="Prompts for the secret.")
    parser.add_argument("--secret-env", metavar="VARIABLE", help="Read the secret from here.")
    parser.add_argument("--username", "--client-id", help="For basic and oauth.")
    parser.add_argument("--header", help="For header, such as X-Api-Key.")
    parser.add_argument("--token-url", help="For oauth.")
    parser.add_argument("--scope", help="For oauth.")
    parser.add_argument("--rate-limit", metavar="RATE", help="Such as 10/s or 500/15m.")
    parser.add_argument("--breaker-threshold", type=int, metavar="N", help="Default: 10.")
    parser.add_argument("--soft-errors", metavar="JSON|off", help="Extra rules, or off.")


def _given(options: Options) -> dict[str, Any]:
    given = {name: options[name] for name in connections.SETTINGS if options[name] is not None}
    if "owner" in given:
        given["owner"] = find_team(given["owner"]) if given["owner"] else None
    if "soft_errors" in given:
        given["soft_errors"] = connections.parse_soft_errors(given["soft_errors"])
    if options["secret_env"] or _needs_secret(options["name"], given):
        given["secret"] = base.read_secret("The secret", options["secret_env"])
    return {"name": options["name"], "actor": actor_of(options), **given}


def _needs_secret(name: str, given: dict[str, Any]) -> bool:
    """A saved secret is never sent to a new address."""
    if "auth" in given:
        return bool(given["auth"] != AuthKind.NONE)
    saved = Connection.objects.filter(name=name).exclude(auth=AuthKind.NONE)
    addresses = {key: given[key] for key in ("url", "token_url") if key in given}
    return bool(addresses) and saved.exclude(**addresses).exists()


def _row(connection: Connection) -> dict[str, Any]:
    return {
        "name": connection.name,
        "url": connection.url,
        "auth": connection.auth,
        "rate_limit": connection.rate_limit or None,
        "breaker": "open" if connection.opened_at else "closed",
    }
