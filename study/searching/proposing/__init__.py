"""What to try next, with Optuna's samplers and its journal."""
