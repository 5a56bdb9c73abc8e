# The `best` space on the papers' encoder: BERT-base, cut at their lengths, with only its top layer trained.
# The training is the `default` recipe's.
base: null
method: kccl+kernel
model: google-bert/bert-base-uncased

encoder:
  patience: 1
  epochs: 8
  stop_on: loss
  min_gain: 0.02
  words: {low: 0.0, high: 0.7}
boundary:
  keep: {low: 0.72, high: 0.98}
  sharpness: {choices: [2, 5]}
  nearness: {choices: [0, 0.5, 1, 2, 4]}

overrides:
  - when: {dataset: banking}
    encoder: {max_length: 55}
  - when: {dataset: oos}
    encoder: {max_length: 30}
  - when: {dataset: stackoverflow}
    encoder: {max_length: 45}
