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
