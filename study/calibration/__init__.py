"""From a fitted model to the one that ships: held-out answers, the confidence, and the threshold."""
