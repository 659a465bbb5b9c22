"""Reading and writing the JSON messages."""
