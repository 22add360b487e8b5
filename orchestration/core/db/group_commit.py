"""Lets the threads of a web process share one transaction for requests that arrive together."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from django.db import connection

logger = logging.getLogger(__name__)

Request = TypeVar("Request")
Result = TypeVar("Result")


@dataclass(eq=False)
class _Waiting(Generic[Request, Result]):
    request: Request
    is_taken: bool = False
    results: Sequence[Result] = ()  # its own, unless its group failed


class GroupCommit(Generic[Request, Result]):
    """No request waits for company: a group is whatever came while the last one was being done."""

    def __init__(self, do_all: Callable[[str, Sequence[Request]], Sequence[Result]]) -> None:
        """`do_all` takes requests for one name. If it raises, each is done again alone."""
        self._do_all = do_all
        self._turn = threading.Condition()  # guards the two below
        self._waiting: dict[str, list[_Waiting[Request, Result]]] = {}
        self._busy: set[str] = set()

    def do(self, name: str, request: Request) -> Result:
        own: _Waiting[Request, Result] = _Waiting(request)
        # A caller's own transaction could yet be rolled back, with the others' work in it.
        if not connection.in_atomic_block and (group := self._lead_or_follow(name, own)):
            self._lead(name, group)
        return (own.results or self._do_all(name, [request]))[0]

    def _lead_or_follow(
        self, name: str, own: _Waiting[Request, Result]
    ) -> list[_Waiting[Request, Result]]:
        """The group that this thread must do, which is empty if another has done its request."""
        with self._turn:
            self._waiting.setdefault(name, []).append(own)
            self._turn.wait_for(lambda: own.is_taken or name not in self._busy)
            if own.is_taken:
                return []
            self._busy.add(name)
            return self._waiting.pop(name)

    def _lead(self, name: str, group: Sequence[_Waiting[Request, Result]]) -> None:
        try:
            results = self._do_all(name, [each.request for each in group])
            for each, result in zip(group, results, strict=True):
                each.results = [result]
        except Exception:
            if len(group) == 1:
                raise
            logger.info("A group of %d requests for %s failed", len(group), name, exc_info=True)
        finally:
            with self._turn:
                for each in group:
                    each.is_taken = True
                self._busy.remove(name)
                self._turn.notify_all()
