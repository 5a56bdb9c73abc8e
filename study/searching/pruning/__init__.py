"""Which trials stop early, with Optuna's pruners and one of our own."""
