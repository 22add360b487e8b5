"""Everything an operator can set comes from the environment; docs/operating.md lists it."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext

from opsconsole import environment, navigation

django_stubs_ext.monkeypatch()

OPSCONSOLE_DEMO = environment.flag("OPSCONSOLE_DEMO")
OPSCONSOLE_HOME = environment.home_folder(demo=OPSCONSOLE_DEMO)
OPSCONSOLE_URL = environment.address("OPSCONSOLE_URL", "http://127.0.0.1:8000")
OPSCONSOLE_LEASE = environment.whole_number("OPSCONSOLE_LEASE", 30, least=2)
OPSCONSOLE_ORDER_HOLD = environment.whole_number("OPSCONSOLE_ORDER_HOLD", 60, least=0)
OPSCONSOLE_RETENTION_DAYS = environment.whole_number("OPSCONSOLE_RETENTION_DAYS", 90, least=0)
OPSCONSOLE_PING_URL = "" if OPSCONSOLE_DEMO else environment.address("OPSCONSOLE_PING_URL")
OPSCONSOLE_LANES = ["orchestration", "messages", "follow-ups", "escalation", "orders", "ai"]

_is_stateless = environment.flag("OPSCONSOLE_STATELESS")
if _is_stateless:
    _keys = environment.new_keys()
    DATABASES = {"default": environment.sqlite(":memory:")}
else:
    _keys = environment.stored_keys(OPSCONSOLE_HOME)
    _url = "" if OPSCONSOLE_DEMO else os.environ.get("DATABASE_URL", "").strip()
    DATABASES = {"default": environment.database(OPSCONSOLE_HOME, _url)}

SECRET_KEY = os.environ.get("OPSCONSOLE_SECRET_KEY") or _keys["secret"]
OPSCONSOLE_ENCRYPTION_KEYS = environment.items("OPSCONSOLE_ENCRYPTION_KEYS") or _keys["encryption"]

DEBUG = environment.flag("OPSCONSOLE_DEBUG")
_public = urlsplit(OPSCONSOLE_URL)
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", str(_public.hostname)]
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"
# Browsers share cookies between ports, so the demo would sign a real console out.
SESSION_COOKIE_NAME = "opsconsole_demo" if OPSCONSOLE_DEMO else "opsconsole"

INSTALLED_APPS = [
    "opsconsole",
    "unfold",
    # A command that works on files alone starts sooner without the console's pages.
    "django.contrib.admin.apps.SimpleAdminConfig" if _is_stateless else "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_filters",
    "django_q",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "knox",
    "rest_framework",
    "orchestration.core",
    "orchestration.negotiations",
    "workflows",
    "workflows.builder",
    "workflows.conversations",
    "workflows.planner",
    "orders",
    *environment.items("OPSCONSOLE_APPS"),
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

ROOT_URLCONF = "opsconsole.urls"
WSGI_APPLICATION = "opsconsole.wsgi.application"
AUTH_USER_MODEL = "core.User"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]

USE_TZ = True
USE_I18N = False
TIME_ZONE = "UTC"

# A wheel carries the templates inside the package; a checkout keeps them beside it.
_package = Path(__file__).resolve().parent
_templates = _package / "templates"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_templates if _templates.is_dir() else _package.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

FORM_RENDERER = "django.forms.renderers.TemplatesSetting"

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # serves from the packages, so there is no collectstatic step

Q_CLUSTER: dict[str, Any] = {
    "name": "opsconsole",
    "label": "Background tasks",
    "orm": "default",
    "broker_class": "orchestration.core.queue.broker.JobBroker",
    # One process more than there are drains, kept for the watchdog and ordinary tasks.
    "workers": environment.whole_number("OPSCONSOLE_WORKERS", 2, least=1) + 1,
    "timeout": 600,
    "retry": 660,
    "ack_failures": True,
    "max_attempts": 1,
    "catch_up": False,
    "recycle": 20_000,
    "log_level": "WARNING",
    "lanes": OPSCONSOLE_LANES,
    "ALT_CLUSTERS": {lane: {"lanes": [lane]} for lane in OPSCONSOLE_LANES},
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["orchestration.core.api.access.BearerToken"],
    "DEFAULT_PERMISSION_CLASSES": ["orchestration.core.api.access.CanView"],
    "DEFAULT_PARSER_CLASSES": ["orchestration.core.api.parsing.StrictJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["orchestration.core.api.filtering.StrictFilters"],
    "DEFAULT_PAGINATION_CLASS": "orchestration.core.api.paging.NewestFirst",
    "DEFAULT_SCHEMA_CLASS": "orchestration.core.api.schema.Schema",
    "EXCEPTION_HANDLER": "orchestration.core.api.problems.handle",
}
REST_KNOX = {"AUTH_HEADER_PREFIX": "Bearer"}
SPECTACULAR_SETTINGS = {
    "TITLE": "opsconsole",
    "DESCRIPTION": "Send `Authorization: Bearer TOKEN`. Errors are RFC 9457 problem details.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [
        "orchestration.core.api.access.BearerToken",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_NAME_OVERRIDES": {
        "NegotiationState": "orchestration.negotiations.api.shapes.STATES",
        "IncidentKind": "orchestration.core.models.IncidentKind",
        "TriggerKind": "workflows.models.triggers.Trigger.Kind",
        "OrderStatus": "orders.models.Status",
        "StepStatus": "workflows.planner.api.STEP_STATUSES",
        "RunStatus": "workflows.models.RunStatus",
        "IncidentStatus": "orchestration.core.models.IncidentStatus",
    },
}

UNFOLD = navigation.UNFOLD

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django.request": {"level": "ERROR"},
        # Apprise logs the route it failed on, and a route holds its secret.
        "apprise": {"handlers": [], "propagate": False},
    },
}
