base: null
method: ce+kernel
model: encoder
encoder: {trained_layers: 0, epochs: 0, words: 0.25}
boundary: {keep: 0.8}
