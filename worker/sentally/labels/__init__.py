"""What the `teach` and `labels` commands do."""
