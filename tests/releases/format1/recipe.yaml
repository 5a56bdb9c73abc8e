base: null
model: encoder
encoder:
  epochs: 1
boundary:
  keep: 0.8
