"""Building a model from settings and rows: `fit`, the workbench with its cache, its inputs, and users' code."""
