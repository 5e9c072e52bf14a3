"""Text: normalisation, the lexicon, and pronunciations from spelling."""
