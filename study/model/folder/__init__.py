"""A model's folder: what its files hold, and saving, loading and upgrading it."""
