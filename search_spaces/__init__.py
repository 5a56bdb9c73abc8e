"""Recipes and search spaces as YAML, and the loader that checks them."""
