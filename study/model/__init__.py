"""Exported models: writing them, loading them, and asking them about texts."""
