# CLAB on a small sentence encoder: quick enough for a laptop.
base: null
method: clab
model: sentence-transformers/all-MiniLM-L6-v2

# Every method trains until an epoch lowers its classification loss on dev by less than 2 %.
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
  - when: {detector: [adb, adbes, neighbours, kernel]}
    boundary: {keep: 0.85, prior_rows: 2}

  # Cosine logits are mostly positive, where a linear classifier's lie around 0, as OpenMax assumes.
  - when: {detector: openmax}
    boundary: {centred: true}

  # Each from the same search on held-out intents, in which only the boundary moves:
  #   study search --dataset banking --method M --trials 1 --seeds 0
  - when: {dataset: banking, known_ratio: 0.25, own_data: false, equal_steps: false, method: adb}
    boundary: {keep: 0.8242, rule: any, prior_rows: 96.61}
  - when: {dataset: banking, known_ratio: 0.25, own_data: false, equal_steps: false, method: kccl+adb}
    boundary: {keep: 0.7917, rule: nearest, prior_rows: 6.531}
  - when: {dataset: banking, known_ratio: 0.25, own_data: false, equal_steps: false, method: [clab, ce+adbes]}
    boundary: {keep: 0.8555, rule: nearest, prior_rows: 3.199, eta: 0.585, expand: 0.6715, shrink: 0.1725}
  - when: {dataset: banking, known_ratio: 0.25, own_data: false, equal_steps: false, method: kcl+adbes}
    boundary: {keep: 0.8099, rule: nearest, prior_rows: 6.531, eta: 0.4283, expand: 0.9842, shrink: 0.4025}

  # A bot's intents are small and of many shapes, which balls fit badly. And a few hundred sentences
  # in batches of 64 would make too few steps.
  - when: {own_data: true}
    method: kccl+neighbours
    encoder: {batch_size: 32, patience: 2}

  # All lines of those tables have one boundary, so that only the loss differs.
  - when: {equal_steps: true}
    encoder: {batch_size: 32, epochs: 2}
