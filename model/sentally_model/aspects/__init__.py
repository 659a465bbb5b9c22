"""Sentiment by aspect: which clauses speak of what, and what the model makes of those clauses."""
