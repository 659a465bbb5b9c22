"""`sentally label`: people label the audit topic's reviews in a terminal, sharing one queue."""
