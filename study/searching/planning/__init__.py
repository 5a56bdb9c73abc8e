"""From a command to its searches, and from each winner to the work that follows."""
