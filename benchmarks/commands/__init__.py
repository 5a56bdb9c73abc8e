"""The CPU time of whole commands, and of their Python functions."""
