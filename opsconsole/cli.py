"""The entry point behind `manage.py` and the installed `opsconsole` command."""

import gc
import io
import os
import re
import sys
from argparse import ArgumentParser
from contextlib import suppress
from functools import cache
from pathlib import Path

import django
from django.core.exceptions import ImproperlyConfigured

# These work on files alone, so they must run where there is no home and no database.
STATELESS = {
    ("workflow", "check"),
    ("workflow", "eval"),
    ("workflow", "functions"),
    ("workflow", "graph"),
    ("workflow", "schema"),
    ("workflow", "simulate"),
    ("workflow", "test"),
    ("connection", "classify"),
    ("negotiation", "decide"),
}
_NEED_A_DATABASE = {"--connection", "--playbook", "--published", "llm"}


def _scores_a_file(arguments: list[str]) -> bool:
    """`router eval` needs a database only for a router that is neither shipped nor a file."""
    if arguments[:2] != ["router", "eval"]:
        return False
    is_file = os.path.isfile  # pathlib's raises for a name that is too long
    return sum(each == "event" or is_file(each) for each in arguments[2:]) == 2


def _simulates_an_api(arguments: list[str]) -> bool:
    """An `api` call is answered from the operations that were imported into the database."""
    if arguments[:2] != ["workflow", "simulate"]:
        return False
    for path in filter(os.path.isfile, arguments[2:]):
        with suppress(OSError), Path(path).open("rb") as file:
            if re.search(rb"""\boperation["']?\s*:""", file.read(2**21).replace(b"\0", b"")):
                return True
    return False


def _check_files(arguments: list[str]) -> None:
    """Starts Django only if one of the files is our own. It returns if asked for help."""
    gc.set_threshold(500_000)  # searching so many new objects for cycles takes a third of the time
    from workflows.lint import command

    parser = ArgumentParser(prog="opsconsole workflow check", add_help=False)
    command.add_arguments(parser)
    parser.add_argument("--json", action="store_true")
    if not {"-h", "--help"} & set(arguments):
        text, code = command.run(vars(parser.parse_args(arguments)), cache(django.setup))
        print(text, flush=True)
        sys.exit(code)


def _run_command(arguments: list[str]) -> None:
    from django.conf import settings
    from django.core.management import execute_from_command_line
    from django.db import DatabaseError

    try:
        settings.INSTALLED_APPS  # noqa: B018 - Django would swallow the error and fail later
        execute_from_command_line([sys.argv[0], *arguments])
    except DatabaseError as error:  # from one of Django's own commands
        from orchestration.core.management.base import database_trouble

        sys.exit(f"Error: {database_trouble(error)}")


def main() -> None:
    arguments = sys.argv[1:]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that knows only ASCII
    # The home is chosen while settings load, before any command parses its options.
    if "--demo" in arguments:
        arguments.remove("--demo")
        os.environ["OPSCONSOLE_DEMO"] = "1"
    options = {part for argument in arguments for part in argument.split("=")}
    stateless = tuple(arguments[:2]) in STATELESS or _scores_a_file(arguments)
    if stateless and not (options & _NEED_A_DATABASE or _simulates_an_api(arguments)):
        os.environ["OPSCONSOLE_STATELESS"] = "1"
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "opsconsole.settings")

    try:
        if arguments[:2] == ["workflow", "check"]:
            _check_files(arguments[2:])
        _run_command(arguments)
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # as in `opsconsole workflow show 1 | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    finally:
        gc.freeze()  # or Python searches every object for cycles as it exits
