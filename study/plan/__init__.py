"""From a request to the runs that it stands for, and their ids. Nothing here computes or writes."""
