"""A search under way: its proposals, their race, the final comparison and Optuna's journal."""
