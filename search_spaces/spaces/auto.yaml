# The choices that matter most: the encoder, how it is trained, its views, and the detector.
# The first values here are the starting recipe, which is frozen. They, the shortlist and the head start were chosen on
# practice bots: see docs/search.md, and the scripts in benchmarks/bots/.
base: null
method: ce+kernel
model: sentence-transformers/all-mpnet-base-v2
encoder: {trained_layers: 0, words: 0.2, characters: 0.2, batch_size: 32, epochs: 10, steps: 40, learning_rate: 5.0e-5}
boundary: {sharpness: 2, neighbours: 1, nearness: 0.5}

# With no options, a search tries only the start and the first entry below that trains within these minutes.
short_minutes: 20
# Folds understate what training gains. This is the median gap that benchmarks/bots/against_single.py measured.
head_start: 2

# Tried first, in this order, as far as the time allows. What an entry leaves out is as in the best trial so far.
# The two trainings come first, as they take longest and can run side by side.
shortlist:
  - &trained {method: kccl+kernel, encoder.trained_layers: all, encoder.words: 0.1, encoder.characters: 0.1}
  - {<<: *trained, encoder.trained_layers: 6}
  - {encoder.views: [{model: own-model, weight: 0.3}]}
  - {encoder.shortest_ngram: 1}
  - <<: *trained
    model: sentence-transformers/all-MiniLM-L6-v2
    encoder.views: [{model: other-models, weight: 0.3}]
  - {encoder.views: [{model: other-models, weight: 0.3}]}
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
      shortest_ngram: {choices: [3, 1]}
      views:
        choices:
          - []
          - [{model: own-model, weight: 0.3}]
          - [{model: other-models, weight: 0.3}]
          - [{model: other-models, weight: 0.5}]
    boundary:
      keep: {low: 0.4, high: 0.99}

  - when: {own_data: true}
    encoder: {respell: true, emoji: true, names: true, noise: 0.67}
  - when: {own_data: true, known_ratio: 1}
    encoder: {all_rows: true}
  - when: {marked_rows: true}
    boundary: {marked_weight: 1.0}
  - when: {marked_rows: true}
    boundary: {marked_weight: {choices: [0.5, 1.0, 2.0]}}
  - when: {multilingual: true}
    model: sentence-transformers/paraphrase-multilingual-mpnet-base-v2
  - when: {multilingual: true}
    model:
      choices:
        - sentence-transformers/paraphrase-multilingual-mpnet-base-v2
        - sentence-transformers/all-mpnet-base-v2

  # The methods that train. The top half of twelve layers costs 60 % of the whole.
  - when: {loss: [kccl, kcl, sigmoid, lmcl, da]}
    encoder: {trained_layers: all}
  - when: {detector: [msp, doc, openmax, adb]}
    encoder: {trained_layers: all}
  - when:
      loss: kccl
      model:
        - sentence-transformers/all-mpnet-base-v2
        - sentence-transformers/paraphrase-multilingual-mpnet-base-v2
        - sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    encoder: {trained_layers: {choices: [all, 6]}}
  - when: {model: sentence-transformers/all-MiniLM-L6-v2}
    encoder: {learning_rate: 1.2e-4}
  - when: {model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2}
    encoder: {learning_rate: 8.0e-5}
  - when: {model: sentence-transformers/paraphrase-multilingual-mpnet-base-v2}
    encoder: {learning_rate: 4.0e-5}
  - when: {encoder.trained_layers: 6}
    encoder: {learning_rate: 1.0e-4}
  - when: {}
    encoder:
      learning_rate: {low: 2.0e-5, high: 3.0e-4, log: true}
      steps: {low: 20, high: 160, log: true}
      temperature: {low: 0.05, high: 0.3, log: true}
      contrastive_weight: {low: 0.1, high: 0.9}
      positives: {choices: [3, 1, 7]}
  - when: {encoder.trained_layers: 0}
    encoder:
      epochs: 0
      views: {choices: [[], [{model: other-models, weight: 0.3}], [{model: other-models, weight: 0.5}]]}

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
