"""A finished model and its predictions. `messages` answers a message, and `folder` saves and loads the model."""
