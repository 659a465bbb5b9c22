"""Applying the label log: the only thing that changes the served model."""
