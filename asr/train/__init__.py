"""Training: alignment, tree building, EM, and the recipe that joins them."""
