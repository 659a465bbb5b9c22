"""Shows results in a terminal, as JSON, and as a web page."""
