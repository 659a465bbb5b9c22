"""Reads users' files: CSV, TSV, JSON Lines, JSON, Excel, Parquet, plain text, gzip, folders and standard input.

`labelled.read_labelled` serves the commands that learn or evaluate, and `reader.read_rows` those that only score.
Each format cuts its file into batches of rows as they are written, `columns` finds the text and the rest among their
names, and `picker` makes a block of reviews from each batch.
"""
