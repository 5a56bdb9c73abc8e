"""From a request to stored results: planning on the driver, and computing on workers."""
