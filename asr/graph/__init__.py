"""The decoding graph: composed from FSTs, then laid out flat for the search."""
