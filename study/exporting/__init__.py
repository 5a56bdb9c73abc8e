"""From a study's run to a model that stands alone: which run, its threshold and its card."""
