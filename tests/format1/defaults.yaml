base: null
model: encoder
