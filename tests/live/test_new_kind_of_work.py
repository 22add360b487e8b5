import json

import pytest

from tests.support.site import ROOT, Site, until

ADD_PARCELS = """
from orchestration.core.queue import jobs
for kilos in (2, 40):
    jobs.enqueue("parcel.send", subject=Parcel.objects.create(kilos=kilos).subject)
Parcel.objects.create(kilos=5)  # with no job, which breaks the promise
"""
SHOW_INCIDENT = """
from django.test import Client
client = Client(headers={"host": "localhost"})
client.force_login(User.objects.get())
print(client.get(Incident.objects.get(code="too_heavy").get_absolute_url()).text)
"""


@pytest.mark.once(on="sqlite")
def test_it_is_run_watched_shown_and_explained_with_no_edit_outside_its_folder(tmp_path, migrated):
    def why(parcel):
        return json.loads(site.manage("why", "parcel", parcel, "--json").stdout)

    with_app = {"OPSCONSOLE_APPS": "tests.toy_app", "PYTHONPATH": str(ROOT)}
    with Site(tmp_path, like=migrated, **with_app) as site:
        site.manage("migrate", "--run-syncdb")
        site.manage("shell", "-c", ADD_PARCELS)
        site.up()
        until(lambda: len(site.get("incidents/")["results"]) == 2)
        heavy, lost = why(2), why(3)
        assert why(1)["cause"] == "It is sent."
        assert (heavy["cause"], heavy["assignee"]) == ("It is too heavy for the post.", "admin")
        assert site.get(f"incidents/{lost['incident']}/")["kind"] == "stall"
        assert "A parcel of 40 kg" in site.manage("shell", "-c", SHOW_INCIDENT).stdout
        site.post(f"incidents/{heavy['incident']}/resolve/", action="resolved_manually", note="Ok")
        assert why(2)["disposition"] == "finished"
