import multiprocessing

import django_q.cluster

from orchestration.core.worker.django_q import broker  # noqa: F401 - a cluster loads it before its queues


def test_a_task_still_reaches_a_worker_after_the_one_that_was_waiting_is_killed():
    fork = multiprocessing.get_context("fork")
    queue, (waiting, tell) = django_q.cluster.Queue(), fork.Pipe()

    def wait_for_a_task():
        receive = queue._recv_bytes  # called with the queue's lock in hand
        queue._recv_bytes = lambda: tell.send("waiting") or receive()
        tell.send(queue.get())

    first, second = (fork.Process(target=wait_for_a_task, daemon=True) for _ in range(2))
    first.start()
    assert waiting.recv() == "waiting"
    first.kill()
    first.join()
    second.start()
    queue.put("task")
    try:
        assert waiting.poll(30) and [waiting.recv(), waiting.recv()] == ["waiting", "task"]
    finally:
        second.kill()
