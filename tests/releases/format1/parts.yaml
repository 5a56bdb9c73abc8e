base: null
model: encoder
encoder:
  epochs: 2
  options: {smoothing: 0.2}
boundary:
  scale: 1.25
  options: {share: 0.1}
