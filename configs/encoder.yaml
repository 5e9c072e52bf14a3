# A small network on a frozen pretrained encoder. The model needs that encoder to decode too.
stages:
  - {mixtures: 6, iterations: 20, realignments: 12, hours: 1.5}
  - {states: 1000, mixtures: 4, iterations: 8, realignments: 1}
  - {states: 1500, mixtures: 5, iterations: 9, realignments: 1, lda: 40}
  - {states: 2200, mixtures: 12, iterations: 20, realignments: 3, adapt: true}
pronunciation_probabilities: true
network: {encoder: nvidia/parakeet-ctc-0.6b, states: 1000, width: 256, depth: 3, epochs: 6}
