base: frozen.yaml
encoder:
  words: {choices: [0.1, 0.6, 0.3]}
boundary:
  # None of these puts the threshold exactly on a row, where rounding would decide.
  keep: {choices: [0.47, 0.57, 0.63]}
