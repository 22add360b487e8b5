import pytest
from django_q.conf import Conf

from opsconsole import environment
from opsconsole.keys import store
from orchestration.core.crypto import keys


@pytest.fixture
def home(tmp_path, settings):
    """A home of the test's own, with the keys that the process has."""
    settings.OPSCONSOLE_HOME = tmp_path / "home"
    settings.OPSCONSOLE_HOME.mkdir()
    store.write(keys.in_effect(), store.path())
    return settings.OPSCONSOLE_HOME


@pytest.fixture
def restart(home, settings, monkeypatch):
    """Takes up the keys, as a new process with these variables would."""

    def take_up(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        stored = environment.stored_keys(home)
        settings.SECRET_KEY = variables.get("OPSCONSOLE_SECRET_KEY", stored["secret"])
        settings.SECRET_KEY_FALLBACKS = environment.secret_fallbacks(stored)
        given = environment.items("OPSCONSOLE_ENCRYPTION_KEYS")
        settings.OPSCONSOLE_ENCRYPTION_KEYS = given or stored["encryption"]
        monkeypatch.setattr(Conf, "SECRET_KEY", settings.SECRET_KEY)

    return take_up
