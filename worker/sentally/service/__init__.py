"""Runs the worker process. Start reading at `worker.py`."""
