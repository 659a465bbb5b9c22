"""How results are shown: in a terminal, as JSON, and as a web page."""
