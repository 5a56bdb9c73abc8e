"""What a model says of labelled or live messages: its scores, missing intents, and doubtful labels."""
