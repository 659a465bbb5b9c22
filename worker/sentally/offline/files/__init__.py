"""Reads users' files: CSV, TSV, JSON Lines, JSON, plain text, gzip, folders and standard input.

`labelled.read_labelled` serves the commands that learn or evaluate, and `reader.read_rows` those that only score.
"""
