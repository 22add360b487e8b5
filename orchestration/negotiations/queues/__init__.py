"""The six queues of sub-tasks, whose turns `runner` takes."""
