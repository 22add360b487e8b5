import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from orchestration.core.db.group_commit import GroupCommit
from tests.support.site import until


def rush(numbers):
    """The first is being done while all the others come. Returns their futures and the groups."""
    groups, others_wait = [], threading.Event()

    def double_all(name, requests):
        groups.append(sorted(requests))
        assert others_wait.wait(20)
        if 13 in requests:
            raise ValueError("unlucky")
        return [2 * each for each in requests]

    together = GroupCommit(double_all)
    with ThreadPoolExecutor(len(numbers)) as pool:
        futures = [pool.submit(together.do, "hook", numbers[0])]
        until(lambda: groups)
        futures += [pool.submit(together.do, "hook", each) for each in numbers[1:]]
        until(lambda: len(together._waiting.get("hook", ())) == len(numbers) - 1)
        others_wait.set()
    return futures, groups


def test_those_that_come_meanwhile_are_one_group_and_each_gets_its_own_result():
    futures, groups = rush([1, 2, 3, 4])
    assert ([each.result() for each in futures], groups) == ([2, 4, 6, 8], [[1], [2, 3, 4]])


def test_one_that_fails_fails_alone():
    (first, unlucky, other), groups = rush([1, 13, 2])
    assert (first.result(), other.result(), sorted(groups)) == (2, 4, [[1], [2], [2, 13], [13]])
    with pytest.raises(ValueError, match="unlucky"):
        unlucky.result()
