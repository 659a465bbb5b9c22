"""Finds what people complain about, and what is rising. Start reading at `analysis.analyse`.

The analysis takes batches of reviews from any source, and gives plain `results`, which `offline.report` shows.
"""
