# The choices that matter most: the encoder, its views, the detector, and whether to train.
base: null
method: ce+kernel
model: sentence-transformers/all-mpnet-base-v2
encoder: {trained_layers: 0, characters: 0.2}
boundary: {sharpness: 2, neighbours: 1}

# Tried first, in this order. What an entry leaves out is as in the best trial so far.
shortlist:
  - {encoder.words: 0.2}
  - {encoder.views: [{model: other-models, weight: 0.25}]}
  - {encoder.characters: 0.0}
  - {model: sentence-transformers/all-MiniLM-L6-v2}
  - {encoder.characters: 0.3}
  - {method: ce+neighbours}
  - {method: kccl+kernel, encoder.trained_layers: all, encoder.views: [{model: other-models, weight: 0.25}]}
  - {method: kccl+kernel, encoder.trained_layers: 1}
  - {method: clab}

overrides:
  - when: {}
    method: {choices: [ce+kernel, ce+neighbours, kccl+kernel, clab]}
    model: {choices: [sentence-transformers/all-mpnet-base-v2, sentence-transformers/all-MiniLM-L6-v2]}
    encoder:
      words: {choices: [0.0, 0.1, 0.2, 0.3]}
      characters: {choices: [0.0, 0.1, 0.2, 0.3]}
      views: {choices: [[], [{model: other-models, weight: 0.25}]]}
    boundary:
      keep: {low: 0.4, high: 0.99}

  - when: {own_data: true}
    encoder: {respell: true, emoji: true}
  - when: {own_data: true, known_ratio: 1}
    encoder: {all_rows: true}

  - when: {loss: [kccl, kcl, sigmoid, lmcl]}
    encoder: {trained_layers: {choices: [1, all]}}
  - when: {detector: [msp, doc, openmax, adb]}
    encoder: {trained_layers: {choices: [1, all]}}
  - when: {}
    encoder: {epochs: 4, batch_size: 32, learning_rate: {low: 3.0e-5, high: 1.0e-3, log: true}}
  - when: {encoder.trained_layers: 0}
    encoder: {epochs: 0}
  - when: {encoder.trained_layers: all}
    model: sentence-transformers/all-MiniLM-L6-v2
    encoder: {learning_rate: 1.0e-4}
  - when: {encoder.trained_layers: all}
    encoder: {learning_rate: {low: 2.0e-5, high: 3.0e-4, log: true}}

  - when: {multilingual: true}
    model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  - when: {multilingual: true, encoder.trained_layers: 0}
    model:
      choices: [sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2, sentence-transformers/all-mpnet-base-v2]

  - when: {detector: kernel}
    boundary:
      sharpness: {choices: [2, 5]}
      nearness: {choices: [0, 0.5, 1, 2, 4]}
      neighbours: {choices: [1, 3]}
  - when: {detector: neighbours}
    boundary:
      neighbours: {choices: [1, 2, 3, 5, 10]}
  - when: {detector: [adb, adbes]}
    boundary:
      rule: {choices: [any, nearest]}
      prior_rows: {low: 1, high: 1000, log: true}
  - when: {detector: adbes}
    boundary:
      eta: {low: 0.0, high: 1.0}
      expand: {low: 0.5, high: 1.2}
      shrink: {low: 0.0, high: 0.5}
