import pytest

from tests.support.definitions import source
from tests.support.site import ROOT, Site

JOIN = {"username": "{{ input.who }}", "group": "viewer"}


@pytest.mark.once(on="sqlite")
def test_the_manuals_example_action_works_as_it_is_printed(tmp_path, migrated):
    assert (ROOT / "tests/example_app/apps.py").read_text() in (
        ROOT / "docs/actions.md"
    ).read_text()
    file = tmp_path / "flow.json"
    file.write_text(source(join={"call": "people.join_group", "with": JOIN, "next": "done"}))
    with_app = {"OPSCONSOLE_APPS": "tests.example_app", "PYTHONPATH": str(ROOT)}
    with Site(tmp_path, like=migrated, **with_app) as site:
        assert "0 errors" in site.manage("workflow", "check", file).stdout
        assert "people.join_group" in site.manage("workflow", "schema").stdout
        site.up()
        site.manage("team", "add", "ops", "--member", "admin")
        site.manage("workflow", "publish", file)
        assert site.reaches(site.start(who="admin"), "succeeded")["steps"]["join"]["group_id"]
        assert "no user named" in site.reaches(site.start(who="nobody"), "blocked")["last_error"]
