"""`fit`, the `Model` that it gives, and all that is asked of one. Predicting needs neither Ray nor DeepSpeed."""
