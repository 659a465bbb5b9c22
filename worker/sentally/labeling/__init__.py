"""Lets people label the audit topic's reviews in a terminal, from one shared queue."""
