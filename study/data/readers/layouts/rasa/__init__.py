"""Rasa's projects, in YAML, JSON and Markdown."""
