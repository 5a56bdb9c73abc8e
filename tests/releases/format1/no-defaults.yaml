# No setting has its default.
base: null
model: encoder
encoder:
  trained_layers: 0
  max_length: 20
  head: relu
  normalize: false
  words: 0.25
  dropout: 0.2
  classifier: linear
  logit_scale: 8.0
  start_from_means: false
  batches: sampled
  batch_size: 6
  positives: 2
  negatives: 2
  temperature: 0.3
  contrastive_weight: 0.4
  margin: 0.15
  margin_scale: 20.0
  epochs: 1
  patience: 3
  stop_on: loss
  min_gain: 0.05
  learning_rate: 1.0e-3
  weight_decay: 0.02
  warmup: 0.35
  decay: none
  bias_correction: false
  clip: 2.0
  deepspeed: {steps_per_print: 1000}
  options: {weights: [1, 2]}
boundary:
  keep: 0.7
  dropout: true
  scale: 1.5
  rule: nearest
  unit_centres: true
  prior_rows: 4.0
  eta: 0.2
  expand: 0.6
  shrink: 0.3
  solver: gradient
  learning_rate: 0.01
  batch_size: 16
  epochs: 7
  patience: 2
  threshold: 0.4
  sigmas: 2.5
  tail: 5
  revised: 3
  centred: true
  lof_neighbours: 6
  contamination: 0.1
  neighbours: 8
  sharpness: 9.0
  ridge: 0.25
  nearness: 0.75
  options: {name: mine}
