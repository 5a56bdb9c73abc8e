base: null
method: ce+kernel
model: encoder
encoder:
  trained_layers: 0
  epochs: 0
  words: {choices: [0.1, 0.6]}
boundary:
  # None of these puts the threshold exactly on a row, where rounding would decide.
  keep: {choices: [0.47, 0.57, 0.63]}
