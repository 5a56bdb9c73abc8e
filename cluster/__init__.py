"""Starting or joining Ray, and running jobs on it with Ray Tune."""
