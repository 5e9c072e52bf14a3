# A speaker-adapted GMM for about five hours of speech. It decodes in two passes.
stages:
  - {mixtures: 6, iterations: 20, realignments: 12, hours: 1.5}
  - {states: 1000, mixtures: 4, iterations: 8, realignments: 1}
  - {states: 1500, mixtures: 5, iterations: 9, realignments: 1, lda: 40}
  - {states: 2200, mixtures: 12, iterations: 20, realignments: 3, adapt: true}
pronunciation_probabilities: true
