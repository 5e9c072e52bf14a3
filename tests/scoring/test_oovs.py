from asr.scoring import score
from asr.scoring.oovs import OovCounts, count_oovs


def test_an_oov_is_found_when_a_marked_word_aligns_to_it():
    references = {"1": ["a", "jones", "b", "smith", "c"], "2": ["a", "b", "zed", "c"]}
    hypotheses = {"1": ["a", "joans", "b", "smith", "x"], "2": ["c", "a", "b", "a", "c"]}
    marks = {"1": [False, True, False, True, True], "2": [False] * 5}
    counts = count_oovs(score(references, hypotheses), marks, {"a", "b", "c"})
    assert counts == OovCounts(3, 2, 1, 1, 6, 1, 1)
    assert (round(counts.recall), round(counts.precision), round(counts.known_wer)) == (67, 67, 33)
