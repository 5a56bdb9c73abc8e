"""The runs of a study: the job that fits and scores them, and the queue that stores them."""
