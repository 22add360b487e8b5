"""Each limit refuses by name, in a process that has far less memory than the input would take."""

import json
import sys

import pytest

from tests.support.site import ROOT, Site

CAP = 768 * 1024 * 1024
# Running out of processor time would mean that a refusal was not quick.
CAPPED = (
    "import resource, runpy;"
    f"resource.setrlimit(resource.RLIMIT_AS, ({CAP}, {CAP}));"
    "resource.setrlimit(resource.RLIMIT_CPU, (120, 120));"
    "runpy.run_module('tests.live.oversized', run_name='__main__')"
)
ENVIRONMENT = {
    "PYTHONPATH": str(ROOT),
    # These reserve address space that is never used, in proportion to the machine's cores.
    "MALLOC_ARENA_MAX": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


@pytest.mark.once(on="postgresql")
def test_every_limit_refuses_by_name_under_a_memory_cap(tmp_path, migrated):
    with Site(
        tmp_path, command=(sys.executable, "-c", CAPPED), like=migrated, **ENVIRONMENT
    ) as site:
        results = [json.loads(line) for line in site.manage().stdout.splitlines()]
    assert len(results) > 25
    assert [each for each in results if each["limit"] not in each["said"]] == []
