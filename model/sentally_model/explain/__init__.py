"""What the model can say about its own predictions and words."""
