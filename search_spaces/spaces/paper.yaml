# The papers' models, with ranges for what the papers leave open. See docs/tuned-tables.md.
base: null
method: clab
model: google-bert/bert-base-uncased
trials: 12
# It beats TPE in this space. See docs/speed.md.
sampler: gp

# In a table, these methods share the encoders of another with the same loss, as they do in the papers.
trained_as: {msp: adb, openmax: adb, kccl+adb: clab}

# The first trial has these values.
encoder:
  head: relu
  trained_layers: 1
  learning_rate: 5.0e-4
  epochs: 3
  batches: shuffled
  batch_size: 64
  centred_means: true

overrides:
  - when: {method: [msp, doc, openmax, adb]}
    encoder: {classifier: linear}
  - when: {detector: [adb, adbes]}
    boundary: {plain_centres: true, rule: nearest}
  - when: {detector: adbes}
    boundary: {eta: 0.8, expand: 0.5, shrink: 0.1}
  - when: {detector: openmax}
    boundary: {centred: true}

  # Every method gets these ranges. `keep` places a threshold by the share of known dev rows that it accepts.
  - when: {}
    encoder:
      learning_rate: {low: 2.0e-4, high: 1.5e-3, log: true}
      epochs: {low: 1, high: 6}
    boundary:
      keep: {low: 0.6, high: 0.99}

  - when: {loss: [kcl, kccl]}
    encoder:
      batches: grouped
      positives: {low: 1, high: 10}
      temperature: {low: 0.05, high: 1.0, log: true}
      contrastive_weight: {low: 0.1, high: 0.9}
  - when: {detector: [adb, adbes]}
    boundary:
      dropout: {choices: [false, true]}
  # η, e and s alone size ADBES's balls, within the ranges of CLAB's paper.
  - when: {detector: adbes}
    boundary:
      keep: null
      eta: {low: 0.0, high: 1.0}
      expand: {low: 0.5, high: 1.2}
      shrink: {low: 0.0, high: 0.5}
  - when: {detector: openmax}
    boundary:
      tail: {choices: [10, 20, 40]}
      revised: {choices: [1, 2, 3, 5, 10]}
  - when: {detector: lof}
    boundary:
      lof_neighbours: {choices: [5, 10, 20, 40]}
