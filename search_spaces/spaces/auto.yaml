# The choices that matter most: the encoder, its views, the detector, and whether to train.
# The first values here are the starting recipe. They and the shortlist were chosen on practice bots: see docs/search.md.
base: null
method: ce+kernel
model: sentence-transformers/all-mpnet-base-v2
encoder: {trained_layers: 0, words: 0.2, characters: 0.2}
boundary: {sharpness: 2, neighbours: 1, nearness: 0.5}

# Tried first, in this order. What an entry leaves out is as in the best trial so far.
shortlist:
  - {encoder.views: [{model: other-models, weight: 0.3}]}
  - &trained
    method: kccl+kernel
    model: sentence-transformers/all-MiniLM-L6-v2
    encoder.trained_layers: 3
    encoder.learning_rate: 4.0e-4
    encoder.words: 0.1
    encoder.characters: 0.1
    encoder.views: [{model: other-models, weight: 0.3}]
  - {<<: *trained, encoder.trained_layers: all, encoder.learning_rate: 2.0e-4}
  - {encoder.characters: 0.1}
  - {encoder.words: 0.0}
  - {method: ce+kernel, model: sentence-transformers/all-MiniLM-L6-v2, encoder.views: []}
  - {method: ce+neighbours}
  - {<<: *trained, method: clab}

overrides:
  - when: {}
    method: {choices: [ce+kernel, ce+neighbours, kccl+kernel, clab]}
    model: {choices: [sentence-transformers/all-mpnet-base-v2, sentence-transformers/all-MiniLM-L6-v2]}
    encoder:
      words: {choices: [0.0, 0.1, 0.2, 0.3]}
      characters: {choices: [0.0, 0.1, 0.2, 0.3]}
      views: {choices: [[], [{model: other-models, weight: 0.3}], [{model: other-models, weight: 0.5}]]}
      epochs: 2
      batch_size: 32
      learning_rate: {low: 5.0e-5, high: 1.0e-3, log: true}
    boundary:
      keep: {low: 0.4, high: 0.99}

  - when: {own_data: true}
    encoder: {respell: true, emoji: true}
  - when: {own_data: true, known_ratio: 1}
    encoder: {all_rows: true}
  - when: {marked_rows: true}
    boundary: {marked_weight: 1.0}
  - when: {marked_rows: true}
    boundary: {marked_weight: {choices: [0.5, 1.0, 2.0]}}
  - when: {multilingual: true}
    model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  - when: {multilingual: true}
    model:
      choices: [sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2, sentence-transformers/all-mpnet-base-v2]

  # The methods that train, and how many layers each model can afford.
  - when: {loss: [kccl, kcl, sigmoid, lmcl, da]}
    encoder: {trained_layers: {choices: [1, all]}}
  - when: {detector: [msp, doc, openmax, adb]}
    encoder: {trained_layers: {choices: [1, all]}}
  - when: {loss: kccl, model: sentence-transformers/all-MiniLM-L6-v2}
    encoder: {trained_layers: {choices: [3, all]}}
  - when: {loss: kccl, model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2}
    encoder: {trained_layers: 3}
  - when: {loss: kccl, model: sentence-transformers/all-mpnet-base-v2}
    encoder: {trained_layers: 1}
  - when: {encoder.trained_layers: 0}
    encoder: {epochs: 0}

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
