"""The docs' tables, made from the study in docs/results."""
