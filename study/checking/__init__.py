"""`study check`: what a file holds, and which of its labels look wrong."""
