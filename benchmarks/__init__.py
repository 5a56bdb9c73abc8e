"""Measurements. Each speed is a ratio to a baseline from the same run: see docs/speed.md."""
