"""A search under way: Optuna's proposals, its pruning and its journal."""
