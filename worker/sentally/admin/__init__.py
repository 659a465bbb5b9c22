"""What the operators' commands do with labels and dead letters. The command line prints the results."""
