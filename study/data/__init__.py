"""Datasets: reading them, splitting them, and drawing known intents from them."""
