"""Holds what tests in several folders share."""
