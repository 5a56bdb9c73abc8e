"""From a request to the runs and searches that it stands for. Nothing here computes or writes."""
