"""How a model answers a message: it cuts the message into parts, judges them, and picks the one that answers."""
