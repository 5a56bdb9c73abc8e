# The values of the authors' released code, and of its READMEs. See docs/methods.md.
base: null
method: clab
model: google-bert/bert-base-uncased

# ADB's training, which the four baselines share. The defaults add a warm-up of 10 %, and a linear decay.
encoder:
  head: relu
  frozen_draws: 3
  classifier: linear
  start_from_means: false
  batches: shuffled
  batch_size: 128
  learning_rate: 2.0e-5
  bias_correction: false
  # This matters for CLAB. Its top layer's gradients are about as small as ε, which therefore shortens their steps.
  epsilon: 1.0e-6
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
    boundary: {solver: gradient, dropout: true, plain_centres: true, rule: nearest, ties_gain: true, keeps_last: true}

  # CLAB's training, for its losses under any detector, and for all rows of its own tables.
  - when: {loss: [kcl, kccl]}
    encoder: &clab
      classifier: cosine
      uniform_start: true
      logit_scale: 1.0
      batches: sampled
      positives: 5
      negatives: 1
      temperature: 1.0
      contrastive_weight: 0.25
      count_partners: true
      ties_gain: true
  - when: {loss: kccl}
    encoder: {all_pairs: true}
  - when: {method: [clab, kccl+adb, kcl+adbes, kcl+adb, ce+adbes, ce+adb]}
    encoder: *clab
    # Dev has only known intents, so it favours wide radii. From a wider start, the first epoch's radii would be kept
    # before they have shrunk.
    boundary: {unit_centres: true, batch_size: 64, keeps_last: false, start_spread: 0.2}
  - when: {method: [ce+adbes, ce+adb]}
    encoder: {batches: shuffled}

  # As thuiar/TEXTOIR runs them, with all of BERT trained.
  - when: {loss: knn}
    encoder: {trained_layers: all, head: none, learning_rate: 1.0e-5, clip: 0.25, patience: 100, ties_gain: true,
              temperature: 0.5, contrastive_weight: 0.1}
  - when: {loss: supcon}
    encoder: {trained_layers: all, clip: 0.0, stop_on: centres, temperature: 0.07, contrastive_weight: 1.0}

  - when: {equal_steps: true}
    encoder: {epochs: 20}
