"""`study serve`: a model behind HTTP."""
