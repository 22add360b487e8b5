"""The WSGI application. It also starts the monitors that alert when work cannot move."""

import os
from typing import Any

from django.core.signals import request_finished
from django.core.wsgi import get_wsgi_application

from orchestration.core.db import request_slots

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "opsconsole.settings")
_django = get_wsgi_application()
# After Django's own receivers, which still need the session.
request_finished.connect(request_slots.give_back)


def application(environ: dict[str, Any], start_response: Any) -> Any:
    request_slots.take()
    try:
        return _django(environ, start_response)
    except BaseException:
        request_slots.give_back()
        raise


# These need the apps loaded.
from orchestration.core.monitoring import database_monitor, worker_monitor  # noqa: E402

database_monitor.start()
worker_monitor.start()
