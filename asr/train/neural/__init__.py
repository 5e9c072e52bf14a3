"""Training a hybrid's network on a GMM's alignments."""
