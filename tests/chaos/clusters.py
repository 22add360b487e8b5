"""A supervised cluster that the trial started, and the processes that it is made of."""

from tests.support.site import family

WORKERS = 3


class Cluster:
    def __init__(self, site):
        self._site = site
        self._not_workers = {}  # by sentinel
        self.start()

    def start(self):
        self.supervisor = self._site.spawn("worker")

    def processes(self):
        """Without its supervisor."""
        return family(self.supervisor.pid)[1:]

    def workers(self):
        """None at all while it is starting."""
        processes = self.processes()
        if len(processes) != 2 + WORKERS + 2:
            return []
        _, sentinel, *children = processes
        children.sort(key=lambda pid: pid < sentinel)  # process ids wrap round
        # The sentinel's first children are its workers, and then its monitor and its pusher.
        others = self._not_workers.setdefault(sentinel, children[WORKERS:])
        return [pid for pid in children if pid not in others]

    def is_whole(self, live_clusters):
        return bool(self.workers() and live_clusters.intersection(self.processes()))
