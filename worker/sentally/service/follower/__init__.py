"""Applies the label log, which is the only thing that changes the served model."""
