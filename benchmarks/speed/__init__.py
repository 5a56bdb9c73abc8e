"""The figures of docs/speed.md and docs/gpu.md. Each speed is a ratio to a baseline from the same run."""
