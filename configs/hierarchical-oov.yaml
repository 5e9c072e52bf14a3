# The features and model size of the paper on detecting mis-recognised utterances with a
# hierarchical language model. Its states come from successive splitting, ours from a tree.
features: {size: 25, normalise_variances: false}
genders: true
stages:
  - {mixtures: 6, iterations: 20, realignments: 12, hours: 1.5}
  - {states: 1000, mixtures: 4, iterations: 8, realignments: 1}
  - {states: 1400, mixtures: 5, iterations: 16, realignments: 3}
language_model: {rescoring_order: 0}  # one bigram pass
