# The default model with both papers' methods in one graph. Give the words to reweight with
# --set language_model.important=FILE.
language_model: {order: 2, rescoring_order: 3, vocabulary_size: 5000, oov: {}, weight: 20}
