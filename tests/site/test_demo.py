import email
import email.policy

import pytest
from django.utils import timezone

from opsconsole.demo import partner as demo_partner
from opsconsole.demo import payouts, shop, workflows
from opsconsole.demo.mail import PretendMailServer
from orchestration.core.models import Connection, Incident
from tests.support.engine import Engine
from workflows.models import Run


@pytest.mark.slow
def test_the_demo_really_runs_the_examples_and_can_be_installed_twice(clock, admin):
    engine = Engine(clock, admin)
    with demo_partner.Sandbox() as earlier:
        workflows.install(earlier.url)
    with demo_partner.Sandbox() as partner:
        workflows.install(partner.url)
        engine.work()
        for pause in ("1m", "10m"):
            engine.later(pause)

    assert Connection.objects.get().url == partner.url
    assert [(run.version.workflow.name, run.status) for run in Run.objects.order_by("pk")] == [
        *(("fulfilment", each) for each in ("blocked", "succeeded", "succeeded", "waiting")),
        *(("invoice", each) for each in ("succeeded", "blocked", "blocked")),
        *(("refund", each) for each in ("blocked", "blocked")),
        *(("onboarding", each) for each in ("succeeded", "blocked")),
        *(("triage", each) for each in ("succeeded", "succeeded")),
        *(("checkout", each) for each in ("waiting", "failed")),
        ("billing", "succeeded"),
        *[("invoice", "succeeded")] * 5,
    ]
    assert set(Incident.objects.values_list("assignee__username", flat=True)) == {"admin"}
    writes = {item: count for (path, item), count in partner.applied.items() if path != "/alerts"}
    assert {demo_partner.SLOW_ORDER, demo_partner.FLAKY_INVOICE} <= writes.keys()
    assert set(writes.values()) == {1}
    assert "The look-up found it" in engine.story(Run.objects.order_by("pk")[2])


def test_the_shop_runs_from_its_signed_webhooks(clock, admin, ops, client):
    clock.move_to("2027-03-25T15:00:00Z")  # the Thursday before Easter
    engine = Engine(clock, admin)
    with demo_partner.Sandbox() as partner:
        workflows.connect("partner", partner.url, admin)
        secret = shop.install()
        for name, body, headers in shop.requests(secret):
            url = f"/api/v1/hooks/{name}/"
            assert client.post(url, body, "application/json", headers=headers).status_code == 200
        engine.work()
        assert list(Run.objects.order_by("pk").values_list("status", "output")) == [
            ("succeeded", {"total": "€103.20", "warehouses": ["north", "south"]}),
            ("succeeded", {"refunded": "€18.91"}),
            ("succeeded", None),
            ("waiting", None),
        ]
        chased_at = []
        for _ in range(2):
            engine.next_timer()
            chased_at.append(f"{timezone.now():%a %d %H:%M}")

    assert chased_at == ["Tue 30 07:00", "Wed 31 07:00"]
    assert partner.applied == {
        ("/shipments", "1001-north"): 1,
        ("/shipments", "1001-south"): 1,
        ("/refunds", "7001"): 1,
        ("/mail", "accounts@example.com"): 2,
    }
    assert shop.install() is None


@pytest.mark.django_db(transaction=True)
def test_payouts_are_reconciled_against_the_books_and_the_report_is_mailed(
    clock, admin, ops, tmp_path
):
    with demo_partner.Sandbox() as partner, PretendMailServer(tmp_path) as server:
        workflows.connect("partner", partner.url, admin)
        for _ in range(2):
            payouts.install(server.url)
        Engine(clock, admin).work()

    assert Run.objects.get().status == "succeeded"
    (saved,) = tmp_path.iterdir()
    message = email.message_from_bytes(saved.read_bytes(), policy=email.policy.default)
    assert message["Subject"] == "3 of 25 payouts differ from the books"
    (report,) = message.iter_attachments()
    assert report.get_payload(decode=True).decode("utf-8-sig").replace('"', "").split() == [
        *("payout,paid,booked", "po_005,285.95,0"),
        *("po_012,546.28,636.28", "po_021,880.99,1761.98"),
    ]
