# Each range has one value, so the winner is the same on any CPU.
base: null
model: encoder
encoder:
  epochs: 1
  learning_rate: {low: 1.0e-3, high: 1.0e-3, log: true}
  positives: {low: 2, high: 2}
boundary:
  keep: {choices: [0.8]}
