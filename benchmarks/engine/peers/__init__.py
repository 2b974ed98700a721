"""Job queues to measure beside, each running jobs that do nothing in two worker processes."""
