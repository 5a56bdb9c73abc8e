"""All of a search: its plan, proposals, jobs, race, confirmation and importances, and Optuna's journal."""
