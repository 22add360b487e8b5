"""`up` runs its own code, whatever lies in the folder where it is started."""

import pytest

from tests.support.definitions import source


@pytest.mark.once(on="sqlite")
def test_another_copy_in_the_working_folder_is_not_imported(site):
    for package in ("opsconsole", "orchestration", "workflows", "orders"):
        (site.folder / package).mkdir()
        (site.folder / package / "__init__.py").write_text("raise SystemExit('the wrong copy')")
    site.up()
    flow = source(top={"owner": "administrators"}, first={"set": {"n": 1}, "next": "done"})
    site.post("workflows/", source=flow)
    site.reaches(site.start(), "succeeded")
    assert "the wrong copy" not in site.log
