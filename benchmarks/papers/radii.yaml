# The `paper` space's boundary, with two more ways to size the radii: without dropout, and by a share of dev rows.
base: paper

overrides:
  - when: {detector: adbes}
    boundary:
      expand: {low: 0.5, high: 1.2}
      shrink: {low: 0.0, high: 0.5}
      eta: {low: 0.0, high: 1.0}
      dropout: {choices: [true, false]}
      keep: {low: 0.6, high: 0.99}
