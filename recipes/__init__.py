"""Experiments. Run each from the project's root, as in `python -m recipes.adaptation --help`."""
