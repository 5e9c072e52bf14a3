"""Acoustic models: phones in context, the tree that ties their states, and the mixtures."""
