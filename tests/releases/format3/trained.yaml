base: null
model: encoder
encoder:
  trained_layers: all
  epochs: 2
  steps: 4
  learning_rate: 1.0e-3
boundary: {keep: 0.8}
