"""The measurements behind the docs' figures."""
