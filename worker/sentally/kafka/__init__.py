"""kafka-python, set up so that it neither hangs nor loses records."""
