# An adapted GMM for an hour or two of telephone speech. To take a hybrid model on to that speech
# instead, add --set network.start=FOLDER --set network.epochs=N.
features: {rate: 8000}
stages:
  - {mixtures: 6, iterations: 20, realignments: 12}
  - {states: 500, mixtures: 4, iterations: 8, realignments: 1}
  - {states: 700, mixtures: 5, iterations: 9, realignments: 1, lda: 40}
  - {states: 900, mixtures: 10, iterations: 20, realignments: 3, adapt: true}
pronunciation_probabilities: true
