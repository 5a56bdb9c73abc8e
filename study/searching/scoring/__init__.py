"""What workers do for a search: they score trials on folds, confirm the best, and set boundaries."""
