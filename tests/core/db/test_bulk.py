import pytest
from django.db import connection
from django.forms import model_to_dict
from django.test.utils import CaptureQueriesContext

from orchestration.core.db import bulk, sql
from orchestration.core.models import Team
from orchestration.core.util.exact_json import ExactNumber, dumps
from tests.support.definitions import post
from workflows.models import Run, Strand


def test_rows_are_read_as_the_orm_reads_them(engine):
    run = engine.run({"b": ExactNumber("19.90"), "a": [None, "é"]}, pay=post("/pay"))
    for row in (Run.objects.get(pk=run.pk), run.trunk, run.started_by):
        (read,) = bulk.by_id(type(row), [row.pk]).values()
        assert repr(model_to_dict(read)) == repr(model_to_dict(row))


@pytest.mark.parametrize("text", ['a"b', "a\\", "{a,b}", "NULL", " a ", "", "%s", "a\nb", "💶"])
def test_any_text_in_a_list_stays_text(db, text):
    Team.objects.create(slug=text)
    assert sql.column("SELECT slug FROM core_team WHERE slug IN %s", [text, "x"]) == [text]


def test_only_what_changed_is_written_and_equal_numbers_are_changes(engine):
    run = engine.run(first={"set": {"a": 1}, "next": "done"})
    (strand,) = bulk.by_id(Strand, [run.trunk.pk]).values()
    with CaptureQueriesContext(connection) as queries:
        bulk.update_changed([(strand, ["vars", "results", "step"])])
    assert len(queries) == 0
    strand.vars = {"a": True}
    bulk.update_changed([(strand, ["vars", "results", "step"])])
    assert dumps(Strand.objects.get(pk=strand.pk).vars) == '{"a": true}'
