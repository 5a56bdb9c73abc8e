"""What a search is: its space, its folds, its id, and how it goes on after its space has changed."""
