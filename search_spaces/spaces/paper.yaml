# The ranges that CLAB's paper gives for K, e, s and η.
base: paper

overrides:
  - when: {loss: [kcl, kccl]}
    encoder:
      positives: {low: 1, high: 10}
  - when: {detector: adbes}
    boundary:
      expand: {low: 0.5, high: 1.2}
      shrink: {low: 0.0, high: 0.5}
      eta: {low: 0.0, high: 1.0}
  # The papers tune nothing for the other detectors, so only their thresholds move.
  - when: {detector: adb}
    boundary:
      scale: {low: 0.7, high: 1.5}
  - when: {detector: [msp, doc, openmax, lof, neighbours, kernel, ellipsoids]}
    boundary:
      keep: {low: 0.6, high: 0.99}
