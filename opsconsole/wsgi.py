"""The WSGI application. It also starts the monitor that alerts when no worker is alive."""

import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "opsconsole.settings")
application = get_wsgi_application()

from orchestration.core.monitoring import worker_monitor  # noqa: E402 - needs the apps loaded

worker_monitor.start()
