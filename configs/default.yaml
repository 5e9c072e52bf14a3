# A plain, one-pass GMM for about five hours of speech. These values are also what `asr train` uses
# for any key that a config leaves out. docs/training.md explains each.
features: {size: 39, rate: 16000, normalise_variances: true}
stages:
  - {mixtures: 6, iterations: 20, realignments: 12, hours: 1.5}
  - {states: 1000, mixtures: 4, iterations: 8, realignments: 1}
  - {states: 2000, mixtures: 14, iterations: 24, realignments: 3}
language_model: {order: 2, rescoring_order: 3, vocabulary_size: 80000}
decoding: {engine: auto, beam: 13, max_active: 7000, lattice_beam: 6}
