"""Important words: a request's list, found in its scores and boosted in its lattice."""
