"""Running jobs, whatever they do: their queue, the two executors, and progress."""
