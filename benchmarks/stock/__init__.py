"""Our search against stock Ray Tune and Optuna, and against our own other samplers and pruners."""
