"""The tables of the papers, with our runs in them."""
