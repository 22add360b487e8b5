"""A worker's queue of claimed jobs, in groups and in an order that is fair to each workflow."""

from collections import OrderedDict, deque
from collections.abc import Iterator
from itertools import chain, islice, takewhile

from orchestration.core.worker.turns import Turn

LARGEST_GROUP = 200
_WEIGHTS = {"high": 16, "low": 1}  # by a share's last word


def weight_of(share: str) -> int:
    return _WEIGHTS.get(share.rpartition(" ")[2], 4)


class Line:
    """Each share has a queue, and so have each connection's replies. A round serves them all."""

    def __init__(self) -> None:
        self._queues: OrderedDict[tuple[str, str], deque[Turn]] = OrderedDict()

    def __iter__(self) -> Iterator[Turn]:
        return chain.from_iterable(self._queues.values())

    def __len__(self) -> int:
        return sum(map(len, self._queues.values()))

    def add(self, turn: Turn) -> None:
        name = _queue_of(turn)
        if name not in self._queues:
            self._queues[name] = deque()
            self._queues.move_to_end(name, last=False)
        self._queues[name].append(turn)

    def remove(self, turn: Turn) -> None:
        name = _queue_of(turn)
        self._queues[name].remove(turn)
        if not self._queues[name]:
            del self._queues[name]

    def round(self) -> Iterator[list[Turn]]:
        """The first turn of each queue, with those that can share its transaction.

        They stay in the line until they are removed, so that an outage cannot drop a reply.
        """
        for first in [queue[0] for queue in self._queues.values()]:
            queue = self._queues.get(_queue_of(first))
            if queue and queue[0] is first:
                yield self._group_of(first) if first.can_share else [first]

    def _group_of(self, first: Turn) -> list[Turn]:
        def fits(turn: Turn) -> bool:
            return turn.job.kind == first.job.kind and turn.can_share

        total, group = sum(weight_of(share) for _, share in self._queues), list[Turn]()
        for (_, share), queue in self._queues.items():
            most = max(LARGEST_GROUP * weight_of(share) // total, 1)
            # No reply overtakes another from its partner, as a breaker counts failures in a row.
            group += islice((takewhile if queue[0].reply else filter)(fits, queue), most)
        return group


def _queue_of(turn: Turn) -> tuple[str, str]:
    if turn.reply:
        return "replies", turn.target
    # Those taken over have waited for a whole lease already.
    return ("suspects", "") if turn.is_suspect else (turn.job.lane, turn.job.share)
