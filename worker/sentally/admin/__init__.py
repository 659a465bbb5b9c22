"""Holds the logic of the commands on labels and dead letters. It prints nothing: `cli` does."""
