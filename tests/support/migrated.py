"""A pytest plugin that migrates one database for the whole run. Every other is a copy of it."""

import fcntl
import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from django.db import connection

from tests.support.site import Site

FOLDER = "TEST_MIGRATED_FOLDER"


def _template():
    folder = Path(os.environ[FOLDER])
    return Site(folder, database=folder.name.lower())


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # the first process, which outlives xdist's workers
        config.add_cleanup((held := ExitStack()).close)
        os.environ[FOLDER] = held.enter_context(TemporaryDirectory(prefix="migrated_"))
        held.enter_context(_template())


@pytest.fixture(scope="session")
def migrated():
    """A site with nothing but its tables."""
    site = _template()
    with (site.folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (done := site.folder / "done").exists():
            site.manage("migrate")
            done.touch()
    return site


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_modify_db_settings, migrated):
    test = connection.settings_dict["TEST"]
    if connection.vendor == "sqlite":
        shutil.copy(migrated.folder / "home/opsconsole.sqlite3", test["NAME"])
    else:
        test["TEMPLATE"] = migrated.database


@pytest.fixture(scope="session")
def django_db_keepdb():
    """Django would delete the copied file. It goes with the throwaway home."""
    return connection.vendor == "sqlite"
