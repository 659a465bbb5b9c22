"""From reviews to predictions, audit messages and dead letters."""
