"""Doing what a plan still lacks: its jobs, their queue, and the two executors."""
