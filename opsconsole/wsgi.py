"""The WSGI application. It also starts the monitors that alert when work cannot move."""

import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "opsconsole.settings")
application = get_wsgi_application()

# These need the apps loaded.
from orchestration.core.monitoring import database_monitor, worker_monitor  # noqa: E402

database_monitor.start()
worker_monitor.start()
