"""Drawing a finished table in a terminal, or as the text of a file."""
