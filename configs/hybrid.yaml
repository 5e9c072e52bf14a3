# The most accurate model from scratch: a network that learns from the adapted GMM's alignments.
stages:
  - {mixtures: 6, iterations: 20, realignments: 12, hours: 1.5}
  - {states: 1000, mixtures: 4, iterations: 8, realignments: 1}
  - {states: 1500, mixtures: 5, iterations: 9, realignments: 1, lda: 40}
  - {states: 2200, mixtures: 12, iterations: 20, realignments: 3, adapt: true}
pronunciation_probabilities: true
network: {states: 1000, width: 256, depth: 9, epochs: 36}
