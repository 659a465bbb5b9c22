"""Sets kafka-python up so that it neither hangs nor loses records."""
