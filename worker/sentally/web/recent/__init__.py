"""Keeps a bounded, searchable copy of the newest reviews in SQLite. It can always be rebuilt from their topic."""
