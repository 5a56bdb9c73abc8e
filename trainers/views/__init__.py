"""From a text to its features: spelling, word sums and n-grams, joined with the encoders' vectors."""
