"""Which job runs when: the queue of searches, the race among trials, and the budget of time."""
