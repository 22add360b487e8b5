"""The worker process, which runs the jobs in the queue."""
