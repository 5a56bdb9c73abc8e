# The first trial is the `default` recipe. Optuna proposes the encoder's settings, and each trial
# tries hundreds of the boundary's.
base: default

# These share the first trial's encoder, so they cost almost nothing.
shortlist:
  - {encoder.words: 0.3}
  - {encoder.characters: 0.2}

encoder:
  learning_rate: {low: 3.0e-5, high: 1.0e-3, log: true}
  dropout: {low: 0.0, high: 0.3}
  words: {choices: [0.0, 0.1, 0.2, 0.3, 0.4, 0.5]}
  characters: {choices: [0.0, 0.1, 0.2, 0.3]}
boundary:
  keep: {low: 0.6, high: 0.99}

overrides:
  - when: {loss: [ce, kcl, kccl, sigmoid]}
    encoder:
      logit_scale: {low: 4, high: 32, log: true}
  - when: {loss: [kcl, kccl]}
    encoder:
      positives: {low: 1, high: 7}
  - when: {loss: [kcl, kccl, knn, supcon]}
    encoder:
      temperature: {low: 0.05, high: 1.0, log: true}
  - when: {loss: [kcl, kccl, knn]}
    encoder:
      contrastive_weight: {low: 0.1, high: 0.9}
  - when: {loss: lmcl}
    encoder:
      margin: {low: 0.1, high: 0.5}
  - when: {loss: da}
    encoder:
      distance_scale: {low: 2, high: 32, log: true}

  - when: {detector: [adb, adbes]}
    boundary:
      rule: {choices: [any, nearest]}
      prior_rows: {low: 1, high: 1000, log: true}
  - when: {detector: adbes}
    boundary:
      eta: {low: 0.0, high: 1.0}
      expand: {low: 0.5, high: 1.2}
      shrink: {low: 0.0, high: 0.5}
  - when: {detector: neighbours}
    boundary:
      neighbours: {choices: [1, 2, 3, 5, 10]}
  - when: {detector: kernel}
    boundary:
      sharpness: {choices: [2, 5, 10]}
      nearness: {choices: [0, 0.5, 1, 2, 4]}
  - when: {detector: lof}
    boundary:
      lof_neighbours: {choices: [5, 10, 20, 40]}
  - when: {detector: openmax}
    boundary:
      tail: {choices: [10, 20, 40]}
      revised: {choices: [1, 2, 3, 5, 10]}
