"""Slow, plain language models on dictionaries. They share no code with the fast ones."""

import math
import random
from collections import Counter


def random_text(seed, sentences=300, words=300):
    """Sentences with Zipf's word frequencies, so that counts of 1 to 4 all occur."""
    rng = random.Random(seed)
    vocabulary = [f"w{rank}" for rank in range(words)]
    weights = [1 / (rank + 1) for rank in range(words)]
    return [rng.choices(vocabulary, weights, k=rng.randint(1, 8)) for _ in range(sentences)]


class KneserNey:
    """The interpolated recursion, evaluated anew for each word."""

    def __init__(self, sentences, order, vocabulary, least=lambda order: 1):
        self.order, self.least = order, least
        self.predicted = {*vocabulary, "<unk>", "</s>"}
        self.raw = Counter()
        for sentence in sentences:
            tokens = ("<s>", *(w if w in vocabulary else "<unk>" for w in sentence), "</s>")
            for n in range(1, order + 1):
                self.raw.update(tokens[i : i + n] for i in range(len(tokens) - n + 1))
        preceded = Counter(ngram[1:] for ngram in self.raw)
        self.following = {}
        tallies = {n: Counter() for n in range(1, order + 1)}
        for ngram, count in self.raw.items():
            if ngram != ("<s>",):
                if len(ngram) < order and ngram[0] != "<s>":
                    count = preceded[ngram]
                self.following.setdefault(ngram[:-1], {})[ngram[-1]] = count
                tallies[len(ngram)][count] += 1
        self.discounts = {n: self.discounts_from(tally) for n, tally in tallies.items()}

    @staticmethod
    def discounts_from(n):
        if n[1] and n[2] and n[3] and n[4]:
            y = n[1] / (n[1] + 2 * n[2])
            found = (1 - 2 * y * n[2] / n[1], 2 - 3 * y * n[3] / n[2], 3 - 4 * y * n[4] / n[3])
            if min(found) > 0:
                return found
        return (0.5, 1.0, 1.5)

    def kept(self, ngram):
        return len(ngram) == 1 or (
            self.raw[ngram] >= self.least(len(ngram))
            and self.kept(ngram[1:])
            and self.kept(ngram[:-1])
        )

    def prob(self, history, word):
        lower = self.prob(history[1:], word) if history else 1 / len(self.predicted)
        if history not in self.following:
            return lower
        counts, discounts = self.following[history], self.discounts[len(history) + 1]
        own = {
            w: (count - discounts[min(count, 3) - 1]) / sum(counts.values())
            for w, count in counts.items()
            if self.kept((*history, w))
        }
        return own.get(word, 0) + (1 - sum(own.values())) * lower


def random_entries(seed, order):
    """{n-gram: (log10 probability, log10 back-off)} with gaps: any history or suffix may lack."""
    rng = random.Random(seed)
    words = ["a", "<s>", "b", "</s>", "c"]
    ngrams = [(word,) for word in words]
    for n in range(2, order + 1):
        ngrams += [
            tuple(rng.choices(words, [3, 1, 3, 1, 1], k=n)) for _ in range(rng.randint(0, 9))
        ]
    return {g: (round(rng.uniform(-3, 0), 3), round(rng.uniform(-2, 1), 3)) for g in ngrams}


def arpa_text(entries, order):
    orders = [[g for g in entries if len(g) == n] for n in range(1, order + 1)]
    lines = ["\\data\\", *(f"ngram {n}={len(ngrams)}" for n, ngrams in enumerate(orders, 1))]
    for n, ngrams in enumerate(orders, 1):
        lines.append(f"\\{n}-grams:")
        lines += [f"{entries[g][0]} {' '.join(g)} {entries[g][1]}" for g in ngrams]
    return "\n".join([*lines, "\\end\\", ""])


def sentence_log_prob(entries, order, sentence):
    def log10_prob(ngram):
        if ngram in entries:
            return entries[ngram][0]
        return entries.get(ngram[:-1], (0, 0))[1] + log10_prob(ngram[1:])

    tokens = ("<s>", *sentence, "</s>")
    ends = range(2, len(tokens) + 1)
    return math.log(10) * sum(log10_prob(tokens[max(0, end - order) : end]) for end in ends)
