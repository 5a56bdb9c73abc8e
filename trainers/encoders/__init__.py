"""The networks over a pretrained model, their pooling, the frozen trunk and the trained part above it."""
