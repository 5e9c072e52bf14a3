import pytest
from lm.peer import READ_BY_KENLM, REFUSED_BY_KENLM, kenlm_figures, text_for
from lm.slow import random_text

from asr.errors import InputError
from asr.lm import estimate, evaluation, perplexity, read_arpa, read_sentences, write_arpa


def figures(model, sentences, **options):
    result = perplexity(model, sentences, **options)
    return result.including_oovs, result.excluding_oovs, result.oovs


@pytest.mark.parametrize("name", READ_BY_KENLM)
def test_perplexity_equals_kenlms_on_third_party_files(data, name):
    model = read_arpa(data / "formats" / name)
    text = text_for(model)
    assert figures(model, text) == kenlm_figures(data / "formats" / name, text)


@pytest.mark.parametrize("name", REFUSED_BY_KENLM)
def test_kenlm_agrees_on_files_that_it_reads_only_once_rewritten(data, tmp_path, name):
    model = read_arpa(data / "formats" / name)
    write_arpa(model, tmp_path / "lm.arpa")
    text = text_for(model)
    assert figures(model, text) == kenlm_figures(tmp_path / "lm.arpa", text)


@pytest.mark.parametrize(("order", "min_counts"), [(2, []), (3, [1, 2]), (5, [3, 1])])
def test_perplexity_equals_kenlms_on_our_models(tmp_path, monkeypatch, order, min_counts):
    monkeypatch.setattr(evaluation, "BATCH_SENTENCES", 7)
    model = estimate(random_text(0), order, vocabulary_size=100, min_counts=min_counts)
    write_arpa(model, tmp_path / "lm.arpa")
    text = [*random_text(1), []]
    assert figures(model, iter(text)) == kenlm_figures(tmp_path / "lm.arpa", text)


@pytest.mark.parametrize("case", [str.lower, str.upper, str.title])
@pytest.mark.parametrize("text", ["the cat sat", "THE CAT SAT", "The cat, sat."])
def test_text_is_brought_to_the_models_letter_case(case, text):
    own = [case("the cat sat").split()]
    model = estimate(own, 2)
    assert figures(model, [text.split()]) == figures(model, own, as_is=True)
    assert figures(model, [text.split()])[2] == 0


def test_normalised_words_take_the_models_likeliest_spelling():
    model = estimate([["Anne", "Anne", "ANNE", "ran", "ran", "Ran"]], 1)
    assert figures(model, [["anne", "RAN"]]) == figures(model, [["Anne", "ran"]], as_is=True)


def test_a_stray_capital_is_an_oov_only_in_a_model_that_knows_case():
    text = [["we", "ran"]] * 20 + [["we", "Ran"]]
    assert perplexity(estimate([["we", "ran", "We"]], 2), text).oovs == 1
    assert perplexity(estimate([["we", "ran"]], 2), text).oovs == 0


def test_mostly_unknown_text_is_warned_of(caplog):
    assert perplexity(estimate([["a"]], 2), [["A", "A"]], as_is=True).oovs == 2
    assert "lacks 2 of the text's 2 words" in caplog.text


def test_no_text_is_refused():
    with pytest.raises(InputError, match="no words"):
        perplexity(estimate([["a"]], 2), [])


@pytest.mark.parametrize("as_is", [None, True, False])
def test_a_file_scores_as_its_sentences_do(tmp_path, as_is):
    path = tmp_path / "text"
    path.write_text("<s> a  b </s>\n\n...\nA,\tb\xa0 a\xa0b <UNK>\n<s>\n", encoding="utf-8")
    model = estimate([["a", "b"], ["a\xa0b"]], 3)
    expected = perplexity(model, read_sentences(path, as_is=True), as_is)
    assert evaluation.perplexity_of_files(model, [path], as_is) == expected


def test_a_word_in_a_list_may_hold_a_space():
    result = perplexity(estimate([["new york"]], 2), [["new york", "york"]], as_is=True)
    assert (result.words, result.oovs) == (2, 1)
