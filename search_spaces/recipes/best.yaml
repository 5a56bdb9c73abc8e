# Tuned for each benchmark and ratio. No layer is trained, so a seed takes seconds.
base: null
method: ce+kernel
model: sentence-transformers/all-mpnet-base-v2

encoder:
  trained_layers: 0
  epochs: 0
  words: 0.25
boundary:
  keep: 0.85
  sharpness: 2
  nearness: 1

# Each cell's winner, on held-out intents, of
#   study search --space best --dataset banking,oos,stackoverflow --seeds 0 --concurrency 1
# with `--known-ratio 0.25 --folds 5 --trials 6`, and with `--known-ratio 0.5,0.75 --trials 4`.
# Those searches started from the values above.
overrides:
  - when: {dataset: banking, known_ratio: 0.25, own_data: false}
    encoder: {words: 0.25}
    boundary: {keep: 0.821, sharpness: 2, nearness: 4}
  - when: {dataset: banking, known_ratio: 0.5, own_data: false}
    encoder: {words: 0.38555853180220284}
    boundary: {keep: 0.8409, sharpness: 2, nearness: 2}
  - when: {dataset: banking, known_ratio: 0.75, own_data: false}
    encoder: {words: 0.25}
    boundary: {keep: 0.9345, sharpness: 2, nearness: 0.5}
  - when: {dataset: oos, known_ratio: 0.25, own_data: false}
    encoder: {words: 0.15539521976281762}
    boundary: {keep: 0.8816, sharpness: 2, nearness: 0}
  - when: {dataset: oos, known_ratio: 0.5, own_data: false}
    encoder: {words: 0.3051964314994026}
    boundary: {keep: 0.9033, sharpness: 2, nearness: 0}
  - when: {dataset: oos, known_ratio: 0.75, own_data: false}
    encoder: {words: 0.25}
    boundary: {keep: 0.9527, sharpness: 2, nearness: 0}
  - when: {dataset: stackoverflow, known_ratio: 0.25, own_data: false}
    encoder: {words: 0.29191540329180177}
    boundary: {keep: 0.8088, sharpness: 5, nearness: 0}
  - when: {dataset: stackoverflow, known_ratio: 0.5, own_data: false}
    encoder: {words: 0.3051964314994026}
    boundary: {keep: 0.8868, sharpness: 2, nearness: 0.5}
  - when: {dataset: stackoverflow, known_ratio: 0.75, own_data: false}
    encoder: {words: 0.25}
    boundary: {keep: 0.9042, sharpness: 2, nearness: 0.5}

  - when: {own_data: true}
    encoder: {respell: true, emoji: true}
  - when: {marked_rows: true}
    boundary: {marked_weight: 1.0}
