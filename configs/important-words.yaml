# The features and model size of Shirosaki, Kikuchi and Shirai, "Improving Recognition Correct Rate
# of Important Words in Large Vocabulary Speech Recognition".
features: {size: 25, normalise_variances: false}
stages:
  - {mixtures: 6, iterations: 20, realignments: 12, hours: 1.5}
  - {states: 1000, mixtures: 4, iterations: 8, realignments: 1}
  - {states: 3000, mixtures: 8, iterations: 20, realignments: 3}
language_model: {rescoring_order: 0}  # one bigram pass
