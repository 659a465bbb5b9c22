"""Lets people label the audit topic's reviews from one shared queue, and draws the terminal's screen for it."""
