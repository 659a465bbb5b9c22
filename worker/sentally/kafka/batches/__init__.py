"""Reads and writes records by the thousand, as columns, where kafka-python would make an object of each."""
