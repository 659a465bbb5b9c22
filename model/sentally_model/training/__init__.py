"""The two ways of training a classifier: from feedback, as replicas must, and from a set of examples."""
