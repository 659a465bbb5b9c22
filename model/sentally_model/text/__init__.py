"""From text to features: characters, tokens, negation, the vocabulary and n-grams."""
