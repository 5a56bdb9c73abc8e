"""From a model's files to a vector for each text: the frozen trunk, and the trained layers above it."""
