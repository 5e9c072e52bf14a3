"""A speech recogniser: triphone models, FST lattice decoding and scoring."""
