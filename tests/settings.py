"""The real settings, in a throwaway home. TEST_DATABASE_URL selects PostgreSQL."""

import atexit
import os
import shutil
import tempfile

_home = tempfile.mkdtemp(prefix="opsconsole-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
for _name in [name for name in os.environ if name.startswith("OPSCONSOLE_")]:
    del os.environ[_name]
os.environ["OPSCONSOLE_HOME"] = _home
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")

from opsconsole.settings import *  # noqa: E402, F403
from opsconsole.settings import DATABASES  # noqa: E402

if not os.environ["DATABASE_URL"]:
    # A file, so that threads get connections of their own, as they do in production.
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # skips indexing every static file for each test client
