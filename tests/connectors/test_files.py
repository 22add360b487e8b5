"""Files in run data: how they come and go, who reaches them, and when they are deleted."""

import email
import email.policy
import hashlib
import io
import socket
import threading
from datetime import timedelta

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from orchestration.core.actors import ENGINE, Actor
from orchestration.core.errors import Invalid
from orchestration.core.files import store
from orchestration.core.models import StoredFile
from orchestration.core.outbound import connections
from orchestration.core.privacy import erasure, retention
from tests.support.commands import answer, manage
from tests.support.definitions import ask, call, child, output, request
from tests.support.partner import DROP
from workflows.models import Run, Workflow

# A call's thread has a session of its own, which must see what the test has stored.
pytestmark = pytest.mark.django_db(transaction=True)

PDF = b"%PDF-1.7\n" + bytes(range(256)) * 9000
TAKES_A_FILE = {
    "input": {"type": "object", "required": ["doc"], "properties": {"doc": {"format": "file"}}}
}
READ = {
    "read": call("file.text", "out", file="{{ input.doc }}"),
    "out": output("{{ steps.read.text }}"),
}


def bytes_of(reference):
    with store.open_bytes(store.find(reference["file"], ENGINE)) as content:
        return content.read()


def parts_of(sent):
    head = f"Content-Type: {sent.headers['content-type']}\r\n\r\n".encode()
    message = email.message_from_bytes(head + sent.body, policy=email.policy.HTTP)
    return [
        (
            each.get_param("name", header="content-disposition"),
            each.get_filename(),
            each.get_payload(decode=True),
        )
        for each in message.iter_parts()
    ]


@pytest.mark.field_fault(27)
def test_a_pdf_passes_through_unharmed(engine, partner):
    named = {"Content-Disposition": "attachment; filename*=UTF-8''..%2Fl%C3%A4bel%0A.pdf"}
    partner.script("/label", (200, PDF, {"Content-Type": "application/pdf", **named}))
    partner.script("/upload", DROP, (201, {}))
    parts = {"meta": {"kind": "label"}, "gone": None, "file": "{{ steps.get.body }}"}
    run = engine.run(
        get=request("GET", "/label", "put"),
        put=request("PUT", "/archive", "post", body="{{ steps.get.body }}"),
        post=request("POST", "/upload", "out", multipart=parts) | {"idempotent": True},
        out=output("{{ steps.get.body }}"),
    )
    engine.settle()

    file = engine.output(run)
    assert file == {
        "file": file["file"],
        "name": "läbel.pdf",
        "type": "application/pdf",
        "size": len(PDF),
        "sha256": hashlib.sha256(PDF).hexdigest(),
    }
    (put,), (first, second) = partner.sent("/archive"), partner.sent("/upload")
    assert (put.body, put.headers["content-type"]) == (PDF, "application/pdf")
    assert parts_of(first) == [("meta[kind]", None, b"label"), ("file", "läbel.pdf", PDF)]
    assert first.body == second.body


def test_what_is_a_file_and_what_is_text(engine, partner):
    def got(content, media_type, status=200, **more):
        partner.script("/it", (status, content, {"Content-Type": media_type}))
        run = engine.run(
            get=request("GET", "/it", "out", **more) | {"on_failure": "lost"},
            out=output("{{ steps.get.body }}"),
        )
        run.refresh_from_db()
        return run.output, engine.story(run)

    body, story = got('{"name": "Zoë"}'.encode("latin-1"), "application/json")
    assert bytes_of(body) == b'{"name": "Zo\xeb"}' and "do not fit its charset, utf-8" in story
    assert got("Zoë".encode("latin-1"), "text/plain; charset=iso-8859-1")[0] == "Zoë"
    assert got(b'{"a": 1}', "application/octet-stream")[0] == {"a": 1}
    assert bytes_of(got(b"a\0b", "application/octet-stream")[0]) == b"a\0b"
    assert got(b"%PDF error failed", "application/pdf")[0]["name"] == "it.pdf"
    assert got(b"a,b\n" * 500_000, "text/csv", save=True)[0]["size"] == 2_000_000
    kept = StoredFile.objects.count()
    assert (
        "no_such_file"
        in got(b'{"ok": false, "error": "no_such_file"}', "application/json", save=True)[1]
    )
    assert "HTTP 404" in got(PDF[:999], "application/pdf", 404)[1]
    assert StoredFile.objects.count() == kept


def test_a_file_that_cannot_be_kept_fails_a_read_and_not_a_write(
    engine, partner, settings, monkeypatch
):
    settings.OPSCONSOLE_MAX_FILE_MB = 2
    partner.script("/big", (200, PDF, {"Content-Type": "application/pdf"}))
    assert "limit of 2 MB for a file" in engine.why(engine.run(get=request("GET", "/big"))).cause
    write = engine.run(send=request("POST", "/big"))
    assert engine.status(write) == "succeeded" and "its body was dropped" in engine.story(write)

    settings.OPSCONSOLE_MAX_FILE_MB = 3
    with monkeypatch.context() as broken:
        broken.setattr(store.storage(), "location", "/dev/null/files")
        read = engine.run(get=request("GET", "/big"))
        assert "storage of files failed" in engine.why(read).cause
    engine.later("1m")
    assert engine.status(read) == "succeeded"


def test_a_partner_that_refuses_an_upload_early_is_heard(engine):
    with socket.create_server(("127.0.0.1", 0)) as server:

        def refuse():
            with server.accept()[0] as line:
                line.recv(1000)
                line.sendall(b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")

        threading.Thread(target=refuse, daemon=True).start()
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        connections.change_connection(name="partner", url=url, actor=engine.actor)
        run = engine.run(
            {"doc": engine.upload(PDF * 10)}, put=request("PUT", "/", body="{{ input.doc }}")
        )
    assert engine.kinds(run) == ["needs_review"] and "HTTP 413" in engine.why(run).cause


def test_tables_and_text_are_written_and_read_back(engine):
    rows = [
        {"id": "007", "note": "=1+1", "amount": -19.9},
        {"id": "8", "note": 'Zoë\n"x"', "more": {"a": 1}},
    ]
    steps = {
        "csv": call("table.write", "xlsx", rows="{{ input.rows }}", name="a.csv"),
        "xlsx": call("table.write", "text", rows="{{ input.rows }}", name="a.xlsx"),
        "text": call("file.write", "back", text="Zoë {{ input.rows.0.id }}", name="note.txt"),
        "back": call("file.text", "table", file="{{ steps.text }}"),
        "table": call("table.read", "out", file="{{ steps.xlsx }}"),
    }
    made = engine.output(engine.run({"rows": rows}, **steps, out=output("{{ steps }}")))

    assert bytes_of(made["csv"]).decode("utf-8-sig").splitlines()[:2] == [
        '"id","note","amount","more"',
        '"007","\'=1+1","-19.9",""',
    ]
    cell = openpyxl.load_workbook(io.BytesIO(bytes_of(made["xlsx"]))).active["B2"]
    assert (cell.value, cell.data_type, made["back"]) == ("=1+1", "s", {"text": "Zoë 007"})
    assert made["table"] == {
        "rows": [rows[0] | {"more": ""}, rows[1] | {"amount": "", "more": '{"a": 1}'}],
        "columns": ["id", "note", "amount", "more"],
    }


def test_an_upload_is_private_until_a_run_has_it(engine, api_as, staff):
    owner, other = (api_as(staff("integration", name)) for name in ("owner", "other"))

    def upload(content, **headers):
        return owner.post(
            "/api/v1/files/",
            {"file": SimpleUploadedFile("a.html", content)},
            format="multipart",
            headers=headers,
        )

    file = upload(b"<p>Hi", **{"Idempotency-Key": "k"}).json()
    assert upload(b"<p>Hi", **{"Idempotency-Key": "k"}).json() == file
    assert upload(b"<p>Ho", **{"Idempotency-Key": "k"}).status_code == 422
    assert upload(PDF).json()["size"] == len(PDF)
    url = f"/api/v1/files/{file['file']}/"
    assert other.get(url).status_code == 404 and other.get("/api/v1/files/").json()["results"] == []

    engine.publish("typed", top=TAKES_A_FILE, **READ)
    engine.publish("free", **READ)
    refusal = other.post("/api/v1/runs/", {"workflow": "typed", "input": {"doc": file}})
    assert refusal.status_code == 422 and "input.doc must be a file" in refusal.json()["detail"]
    stolen = other.post("/api/v1/runs/", {"workflow": "free", "input": {"doc": file}}).json()
    engine.work()
    assert (
        "There is no file" in engine.why(Run(pk=stolen["id"])).cause
        and other.get(url).status_code == 404
    )

    started = owner.post(
        "/api/v1/runs/", {"workflow": "typed", "input": {"doc": file["file"]}}
    ).json()
    engine.work()
    assert (started["input"]["doc"], engine.output(Run.objects.get(pk=started["id"]))) == (
        file,
        "<p>Hi",
    )
    download = other.get(url, headers={"Accept": "text/html"})
    assert (download.getvalue(), download["Content-Disposition"]) == (
        b"<p>Hi",
        'attachment; filename="a.html"',
    )


def test_a_webhook_does_not_lend_its_publishers_files_but_a_person_can_give_one(engine):
    file = engine.upload(b"secret")
    engine.publish("inner", **READ)
    engine.publish("outer", pass_on=child("inner", {"doc": "{{ input.doc }}"}))
    engine.start("outer", actor=Actor(engine.actor.user, "webhook"), doc=file)
    engine.work()
    inner = Run.objects.get(depth=1)
    assert "There is no file" in engine.why(inner).cause
    engine.resolve(inner, "retry", "It may have this one", {"input.doc": engine.upload(b"given")})
    assert engine.output(inner) == "given"


def test_a_run_that_reuses_a_write_gets_the_files_of_its_reply(engine, partner):
    partner.script("/label", (201, PDF[:999], {"Content-Type": "application/pdf"}))
    engine.publish(
        make=request("POST", "/label", "put") | {"key": "k"},
        put=request("PUT", "/print", body="{{ steps.make.body }}"),
    )
    for _ in range(2):
        engine.start(actor=Actor(engine.actor.user, "webhook"))
        engine.work()
    assert [len(partner.sent(path)) for path in ("/label", "/print")] == [1, 2]


def test_files_go_with_the_last_run_that_has_them(engine):
    shared, own, unused = (
        engine.upload(b"x", f"{name}.txt") for name in ("shared", "own", "unused")
    )
    theirs = engine.upload(b"x", "contract.txt")
    engine.run({"docs": [shared, own]}, out=output(1))
    engine.run({"doc": theirs, "email": "ann@example.com", "terms": shared}, out=output(1))
    engine.clock.shift(timedelta(days=60))
    engine.run({"doc": shared}, out=output(1))

    def left():
        ids = {each["file"]: each["name"] for each in (shared, own, unused, theirs)}
        assert {pk for pk in ids if store.storage().exists(pk)} == {
            each.pk for each in StoredFile.objects.all()
        }
        return sorted(each.name for each in StoredFile.objects.all())

    erasure.erase_person(actor=ENGINE, also=["ann@example.com"], confirm=True)
    assert left() == ["own.txt", "shared.txt", "unused.txt"]
    for expected in (["shared.txt"], []):
        engine.clock.shift(timedelta(days=50))
        retention.prune(actor=ENGINE)
        assert left() == expected


def test_the_start_form_takes_a_file_and_the_runs_page_offers_it(engine, console):
    engine.publish(top=TAKES_A_FILE, wait=ask())
    url = f"/admin/workflows/workflow/{Workflow.objects.get().pk}/start/"
    assert (
        "This field is required" in console.post(url, {}).text and not StoredFile.objects.exists()
    )
    page = console.post(
        url, {"input.doc": SimpleUploadedFile("big.pdf", PDF * 2), "form_key": "k"}, follow=True
    )
    link = StoredFile.objects.get().get_absolute_url()
    assert link in page.text and console.get(link).getvalue() == PDF * 2


def test_the_command_uploads_and_downloads(engine, tmp_path, settings):
    (tmp_path / "a.pdf").write_bytes(PDF)
    file = answer("file", "upload", tmp_path / "a.pdf")
    manage("file", "download", file["file"], "--to", tmp_path / "b.pdf")
    assert (tmp_path / "b.pdf").read_bytes() == PDF
    settings.OPSCONSOLE_MAX_FILE_MB = 1
    with pytest.raises(Invalid, match="limit of 1 MB"):
        engine.upload(PDF)
