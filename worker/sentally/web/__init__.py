"""Runs `sentally serve`: the HTTP API, and the pages for labelers. Start reading at `server.py`."""
