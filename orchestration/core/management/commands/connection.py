"""The `connection` command: adds, tests and lists connections, and tries soft-error rules."""

import json
from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any

from orchestration.core.errors import Invalid, Refused
from orchestration.core.management import base
from orchestration.core.management.base import Options, actor_of
from orchestration.core.models import AuthKind, Connection
from orchestration.core.models.connections import IN_FLIGHT
from orchestration.core.outbound import connections, soft_errors
from orchestration.core.outbound.http_arguments import soft_error_rules
from orchestration.core.people.teams import find_team
from orchestration.core.util import files
from orchestration.core.util.values import MAX_MESSAGE_BYTES, make_storable


def classify_file(path: Path, setting: Any) -> list[dict[str, Any]]:
    rules = soft_error_rules(setting)
    rows = []
    for number, line in files.read_lines(path):
        status, content_type, body = _response(line, f"{path}, line {number}")
        found = None
        if rules is not None and 200 <= status < 300:
            found = soft_errors.detect(body, content_type=content_type, rules=rules)
        rows.append(
            {
                "line": number,
                "soft_error": found is not None,
                "kind": found and found.kind,
                "reason": found and make_storable(found.reason)[0],
            }
        )
    return rows


def _response(line: str, where: str) -> tuple[int, str, str]:
    shape = 'Each line must be one JSON object, like {"status": 200, "body": "..."}.'
    try:
        saved = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise Invalid("bad_json", f"{where} is not valid JSON. {shape}") from error
    fields = (
        {name.strip().lower(): value for name, value in saved.items()}
        if isinstance(saved, dict)
        else {}
    )
    if "body" not in fields:
        raise Invalid("bad_response", f"{where} has no `body`. {shape}")
    try:
        status = int(fields.get("status", 200))
    except (TypeError, ValueError, OverflowError) as error:
        raise Invalid("bad_response", f"{where}: `status` must be a number.") from error
    body = fields["body"] if isinstance(fields["body"], str) else json.dumps(fields["body"])
    if len(body) > MAX_MESSAGE_BYTES:
        raise Invalid("too_large", f"{where}: the body is larger than the limit of 1 MB.")
    return status, str(fields.get("content_type") or ""), body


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
            hint = (
                " If it has nothing at that path, choose another with --path."
                if outcome.result
                else ""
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
        rows = classify_file(Path(options["file"]), setting)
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
    parser.add_argument(
        "--max-in-flight",
        type=int,
        metavar="N",
        help=f"Calls at once, over all workers. 0 is the default, about {IN_FLIGHT:,}.",
    )
    parser.add_argument("--breaker-threshold", type=int, metavar="N", help="Default: 10.")
    parser.add_argument("--soft-errors", metavar="JSON|off", help="Extra rules, or off.")


def _given(options: Options) -> dict[str, Any]:
    given = {name: options[name] for name in connections.SETTINGS if options[name] is not None}
    if "owner" in given:
        given["owner"] = find_team(given["owner"]) if given["owner"] else None
    if given.get("max_in_flight") == 0:
        given["max_in_flight"] = None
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
        "max_in_flight": connection.max_in_flight,
        "breaker": "open" if connection.opened_at else "closed",
    }
