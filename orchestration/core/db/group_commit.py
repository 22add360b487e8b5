"""Lets the threads of a web process share one transaction for requests that arrive together."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from django.db import connection

logger = logging.getLogger(__name__)

GATHER_SECONDS = 0.02

Request = TypeVar("Request")
Result = TypeVar("Result")


@dataclass(eq=False)
class _Waiting(Generic[Request, Result]):
    request: Request
    is_taken: bool = False
    results: Sequence[Result] = ()  # its own, unless its group failed


class GroupCommit(Generic[Request, Result]):
    """A lone request never waits. In a rush, a group gathers for a moment, which saves more."""

    def __init__(self, do_all: Callable[[str, Sequence[Request]], Sequence[Result]]) -> None:
        """`do_all` takes requests for one name. If it raises, each is done again alone."""
        self._do_all = do_all
        lock = threading.Lock()  # guards all below
        self._turn, self._full = threading.Condition(lock), threading.Condition(lock)
        self._waiting: dict[str, list[_Waiting[Request, Result]]] = {}
        self._busy: set[str] = set()
        self._last_rush = ("", 0, 0.0)  # a name, its requests at once, and when that was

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
            if len(self._waiting[name]) >= self._last_rush[1]:
                self._full.notify()
            self._turn.wait_for(lambda: own.is_taken or name not in self._busy)
            if own.is_taken:
                return []
            self._busy.add(name)
            rushed, expected, at = self._last_rush
            if rushed == name and time.monotonic() - at < GATHER_SECONDS:
                self._full.wait_for(lambda: len(self._waiting[name]) >= expected, GATHER_SECONDS)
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
                at_once = len(group) + len(self._waiting.get(name, ()))
                self._last_rush = name, at_once, time.monotonic()
                self._turn.notify_all()
