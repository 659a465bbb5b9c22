"""The worker process. Start reading at `worker.py`."""
