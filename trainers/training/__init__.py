"""The one DeepSpeed loop, with its ranks and CUDA graphs. It trains encoders and radii alike."""
