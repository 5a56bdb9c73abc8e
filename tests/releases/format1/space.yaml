base: null
model: encoder
encoder:
  epochs: 2
  learning_rate: {low: 1.0e-4, high: 1.0e-2, log: true}
boundary:
  scale: {low: 1.0, high: 2.0}
