"""Learning from unlabelled reviews: a sample of them, their class mix, and self-training."""
