"""What the other packages share: the cache, content keys, safe writes and the hardware."""
