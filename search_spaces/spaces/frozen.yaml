# Trains no layer, so a trial costs a matrix solve. The first values here are the starting recipe.
base: null
method: ce+kernel
model: sentence-transformers/all-mpnet-base-v2
encoder: {trained_layers: 0, epochs: 0, words: 0.2, characters: 0.2}
boundary: {sharpness: 2, neighbours: 1, nearness: 0.5}

# Tried first, in this order. What an entry leaves out is as in the best trial so far.
shortlist:
  - {encoder.views: [{model: other-models, weight: 0.3}]}
  - {encoder.shortest_ngram: 1}
  - {encoder.characters: 0.1}
  - {encoder.words: 0.0}
  - {model: sentence-transformers/all-MiniLM-L6-v2, encoder.views: []}
  - {method: ce+neighbours}

overrides:
  - when: {}
    method: {choices: [ce+kernel, ce+neighbours]}
    model: {choices: [sentence-transformers/all-mpnet-base-v2, sentence-transformers/all-MiniLM-L6-v2]}
    encoder:
      words: {choices: [0.0, 0.1, 0.2, 0.3]}
      characters: {choices: [0.0, 0.1, 0.2, 0.3]}
      shortest_ngram: {choices: [3, 1]}
      views: {choices: [[], [{model: other-models, weight: 0.3}], [{model: other-models, weight: 0.5}]]}
    boundary:
      keep: {low: 0.4, high: 0.99}

  - when: {own_data: true}
    encoder: {respell: true, emoji: true, names: true}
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

  - when: {detector: kernel}
    boundary:
      sharpness: {choices: [2, 5]}
      nearness: {choices: [0, 0.5, 1, 2, 4]}
      neighbours: {choices: [1, 3]}
  - when: {detector: neighbours}
    boundary:
      neighbours: {choices: [1, 2, 3, 5, 10]}
