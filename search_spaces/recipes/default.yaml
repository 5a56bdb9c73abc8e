# CLAB on a small sentence encoder: quick enough for a laptop.
base: null
method: clab
model: sentence-transformers/all-MiniLM-L6-v2

# Every method trains until an epoch lowers its own loss on dev by less than 2 %.
encoder:
  batches: grouped
  batch_size: 64
  learning_rate: 2.0e-4
  epochs: 8
  patience: 1
  stop_on: loss
  min_gain: 0.02

overrides:
  # MSP, DOC, OpenMax and DeepUnk keep their published thresholds.
  - when: {detector: [adb, adbes, neighbours]}
    boundary: {keep: 0.85, prior_rows: 2}

  # A bot's intents are small and of many shapes, which balls fit badly. And a few hundred sentences
  # in batches of 64 would make too few steps.
  - when: {own_data: true}
    method: kccl+neighbours
    encoder: {batch_size: 32, patience: 2}

  - when: {equal_steps: true}
    encoder: {batch_size: 32, epochs: 2}
