"""The input and output of `study predict`. Texts pass through in batches, so memory does not grow with them."""
