"""Writes the user's own table back, as CSV, Excel or Parquet, with columns of ours beside it.

Start at `writer.open_table`.
"""
