"""The real settings, with faults that TEST_FAULTS switches on inside a real cluster."""

import os

from django.apps import AppConfig

from opsconsole.settings import *  # noqa: F403
from opsconsole.settings import INSTALLED_APPS

INSTALLED_APPS += ["tests.support.faulty_settings.Faults"]


class Faults(AppConfig):
    name = "tests.support"

    def ready(self):
        from orchestration.core.outbound import calls
        from workflows.engine.pure import machine

        faults = os.environ.get("TEST_FAULTS", "").split()
        if "no-ledger-guard" in faults:
            # A row that a rival has locked must still be waited for, or there is none to write to.
            obstacle = calls._obstacle
            calls._obstacle = lambda call, row, erased: None if row else obstacle(call, row, erased)
        if "poison" in faults:
            advance = machine.advance
            machine.advance = lambda at: (
                os._exit(1) if at.data["input"].get("poison") else advance(at)
            )
