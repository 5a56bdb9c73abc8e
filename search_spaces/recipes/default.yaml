# CLAB on a small sentence encoder: quick enough for a laptop.
base: null
method: clab
model: sentence-transformers/all-MiniLM-L6-v2

# Every method trains until its own loss on dev stops falling.
encoder:
  batches: grouped
  batch_size: 64
  learning_rate: 2.0e-4
  epochs: 8
  patience: 2
  stop_on: loss
  min_gain: 0.02

overrides:
  # MSP, DOC, OpenMax and DeepUnk keep their published thresholds.
  - when: {detector: [adb, adbes, neighbours]}
    boundary: {keep: 0.85, prior_rows: 2}

  # A few hundred sentences in batches of 64 would make too few steps.
  - when: {own_data: true}
    encoder: {batch_size: 32}

  - when: {equal_steps: true}
    encoder: {batch_size: 32, epochs: 2}
