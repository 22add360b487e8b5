import io
import json

from django.core.management import call_command


def manage(*arguments):
    """The exit code and standard output."""
    output = io.StringIO()
    try:
        call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
    except SystemExit as stop:
        return stop.code, output.getvalue()
    return 0, output.getvalue()


def answer(*arguments):
    return json.loads(manage(*arguments, "--json")[1])
