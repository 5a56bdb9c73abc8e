base: space.yaml
encoder: {characters: 0.2, shortest_ngram: 1, respell: true, all_rows: true}
boundary: {marked_weight: 1.0}
