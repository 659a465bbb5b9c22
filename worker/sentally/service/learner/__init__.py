"""Turns feedback into label records. One replica at a time does this, and nothing else writes the label log."""
