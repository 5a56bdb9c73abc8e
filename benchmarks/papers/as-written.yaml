# The papers as their texts read, with their code only where those are silent. The `paper` recipe follows the code.
base: null
method: clab
model: google-bert/bert-base-uncased

# ADB's training, which the four baselines share.
encoder:
  head: relu
  classifier: linear
  start_from_means: false
  batches: shuffled
  batch_size: 128
  learning_rate: 2.0e-5
  bias_correction: false
  epochs: 100
  patience: 10
  stop_on: accuracy

overrides:
  - when: {dataset: banking}
    encoder: {max_length: 55}
  - when: {dataset: oos}
    encoder: {max_length: 30}
  - when: {dataset: stackoverflow}
    encoder: {max_length: 45}

  - when: {loss: lmcl}
    encoder: {classifier: cosine}
  # DA-ADB's code does not clip.
  - when: {loss: da}
    encoder: {classifier: cosine, clip: 0.0}
  - when: {detector: [adb, adbes]}
    boundary: {solver: gradient, dropout: true, eta: 0.1, expand: 0.5, shrink: 0.1}

  # CLAB's training, for its losses under any detector, and for all rows of its own tables.
  - when: {loss: [kcl, kccl]}
    encoder: &clab
      classifier: cosine
      logit_scale: 1.0
      batches: sampled
      batch_size: 32
      positives: 3
      negatives: 1
      temperature: 1.0
      contrastive_weight: 0.25
      bias_correction: true
      weight_decay: 0.0
      warmup: 0.0
      decay: none
      clip: 0.0
      epochs: 30
      patience: 5
  - when: {method: [clab, kccl+adb, kcl+adbes, kcl+adb, ce+adbes, ce+adb]}
    encoder: *clab
    boundary: {unit_centres: true, batch_size: 32}
  - when: {method: [ce+adbes, ce+adb]}
    encoder: {batches: shuffled}

  - when: {equal_steps: true}
    encoder: {epochs: 20}
