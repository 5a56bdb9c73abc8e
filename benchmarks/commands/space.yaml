# A small search around that recipe, which trains no layer.
base: recipe.yaml
encoder:
  characters: {low: 0.1, high: 0.3}
boundary:
  keep: {low: 0.4, high: 0.99}
  nearness: {choices: [0.5, 0, 1, 2]}
