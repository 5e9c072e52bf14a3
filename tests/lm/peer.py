"""KenLM as the oracle for perplexity."""

import random

import pytest

READ_BY_KENLM = [f"arpa/kenlm/{name}.arpa" for name in ("test", "test_nounk", "toy0", "toy1")]
REFUSED_BY_KENLM = [
    "arpa/kaldi/0.1k_3gram_unpruned.arpa",
    "pocketsphinx/100.lm.gz",
    "sphinx4/hellongram.trigram.lm",
]


def text_for(model):
    """Sentences that hold each of the model's n-grams, random ones, and some OOVs."""
    rng = random.Random(0)
    words = [word for word in model.words if word not in ("<s>", "</s>")]
    rows = [row for order in range(1, model.order + 1) for row in model.ngrams(order)]
    pieces = [[w for i in row if (w := model.words[i]) in words] for row in rows]
    pieces = [*filter(None, pieces), ["zzyzx"]]
    chains = [[word for piece in rng.choices(pieces, k=3) for word in piece] for _ in range(200)]
    return pieces + chains


def kenlm_figures(path, sentences):
    """Perplexity including and excluding OOVs, and the number of OOVs."""
    model = pytest.importorskip("kenlm").Model(str(path))
    scores = [score for words in sentences for score in model.full_scores(" ".join(words))]
    known = [log10_prob for log10_prob, _, oov in scores if not oov]
    including = 10 ** -(sum(score[0] for score in scores) / len(scores))
    excluding = 10 ** -(sum(known) / len(known))
    return pytest.approx((including, excluding, len(scores) - len(known)), rel=1e-5)
