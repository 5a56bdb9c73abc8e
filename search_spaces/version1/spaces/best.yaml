# The space that the `best` recipe came from. The first trial is that recipe.
base: best

encoder:
  words: {low: 0.0, high: 0.7}
boundary:
  keep: {low: 0.72, high: 0.98}

overrides:
  - when: {detector: kernel}
    boundary:
      sharpness: {choices: [2, 5]}
      nearness: {choices: [0, 0.5, 1, 2, 4]}
  - when: {detector: neighbours}
    boundary:
      neighbours: {choices: [1, 2, 3, 5, 10]}
  - when: {detector: [adb, adbes]}
    boundary:
      keep: {low: 0.6, high: 0.98}
      rule: {choices: [any, nearest]}
      prior_rows: {low: 1, high: 1000, log: true}
  - when: {detector: adbes}
    boundary:
      eta: {low: 0.0, high: 1.0}
      expand: {low: 0.5, high: 1.2}
      shrink: {low: 0.0, high: 0.5}
