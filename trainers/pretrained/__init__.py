"""A pretrained model: finding its files, what it declares, and converting its weights."""
