"""Turns reviews into predictions, audit messages and dead letters."""
