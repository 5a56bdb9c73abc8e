"""Writing encoders as ONNX graphs, and running those without torch."""
