# The starting recipe of a search on a bot's file, with a tiny encoder, so that the times are those of our own code.
base: null
method: ce+kernel
model: google/bert_uncased_L-2_H-128_A-2
encoder:
  {trained_layers: 0, epochs: 0, words: 0.2, characters: 0.2, respell: true, emoji: true, names: true, all_rows: true}
boundary: {sharpness: 2, neighbours: 1, nearness: 0.5}
