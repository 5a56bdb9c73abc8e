"""Which settings mattered in a search."""
