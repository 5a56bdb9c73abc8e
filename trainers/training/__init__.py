"""The one DeepSpeed loop, and what trains an encoder in it."""
