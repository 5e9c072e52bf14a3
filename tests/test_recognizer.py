import shutil
from dataclasses import replace

import numpy as np
import pytest
import soxr
import synthetic

from asr import InputError, Recognizer
from asr.acoustic.gmm import GmmModel
from asr.recognizer import Request


@pytest.fixture(scope="module")
def recognizer(trained):
    return Recognizer.load(trained.model)


@pytest.mark.parametrize("count", [5, 200])
def test_words_and_times_are_right_in_short_and_long_audio(recognizer, count):
    random = np.random.RandomState(count)
    words = list(random.choice(list(synthetic.LEXICON), count))
    samples, times = synthetic.speak(words, random)
    result = recognizer.transcribe(samples, synthetic.RATE)
    assert result.text == " ".join(words) and not result.partial
    assert np.abs(np.array([(word.start, word.end) for word in result.words]) - times).max() < 0.08


def test_integers_at_another_rate_give_the_same_words(recognizer):
    samples, _ = synthetic.speak(["sak", "isa", "ski", "uki"], np.random.RandomState(0))
    integers = (soxr.resample(samples, synthetic.RATE, 44100) * 32767).astype(np.int16)
    assert recognizer.transcribe(integers, 44100).text == "sak isa ski uki"


@pytest.mark.parametrize(
    ("samples", "rate", "message"),
    [
        (np.zeros(800), None, "give their rate"),
        (np.zeros((800, 2, 2)), 16000, "channels of floats"),
        (np.zeros(0), 16000, "empty"),
        (np.full(800, np.nan), 16000, "not finite"),
    ],
)
def test_unfit_samples_are_refused(recognizer, samples, rate, message):
    with pytest.raises(InputError, match=message):
        recognizer.transcribe(samples, rate)


def test_a_graph_from_another_model_is_refused(trained, tmp_path):
    folder = shutil.copytree(trained.model, tmp_path / "other")
    model = GmmModel.load(folder / "acoustic")
    topology = replace(model.topology, phones=model.topology.phones[::-1])
    replace(model, topology=topology).save(folder / "acoustic")
    with pytest.raises(InputError, match="built for another acoustic model"):
        Recognizer.load(folder, graph=trained.model / "graph")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"lm_wieght": 1}, '"lm_wieght"; did you mean "lm_weight"'),
        ({"x": 1}, "options are"),
        ({"beam": -1}, "beam must"),
        ({"device": "cuda:99"}, "GPUs"),
        ({"engine": "x"}, "engine"),
    ],
)
def test_unfit_options_are_refused(trained, option, message):
    with pytest.raises(InputError, match=message):
        Recognizer.load(trained.model, **option)


@pytest.mark.parametrize("seconds", [1, 70])
def test_silence_hiss_and_hum_give_no_words(recognizer, seconds):
    times = np.arange(16000 * seconds) / 16000
    for samples in (
        0 * times,
        np.random.RandomState(0).randn(len(times)) / 9,
        np.sin(4400 * times),
    ):
        result = recognizer.transcribe(samples, 16000)
        assert (result.text, result.partial) == ("", False)


def test_digital_silence_around_and_inside_speech_changes_no_word(recognizer):
    samples, _ = synthetic.speak(["sak", "isa", "ski"], np.random.RandomState(0))
    result = recognizer.transcribe(np.tile(np.pad(samples, 32000), 2), synthetic.RATE)
    assert (result.text, result.partial) == ("sak isa ski sak isa ski", False)


@pytest.mark.parametrize("gain", [1e-5, 1e6])
def test_the_level_and_a_stray_nan_do_not_matter(recognizer, gain):
    samples, _ = synthetic.speak(["sak", "isa", "ski"], np.random.RandomState(0))
    samples[5000] = np.nan
    assert recognizer.transcribe(samples * gain, synthetic.RATE).text == "sak isa ski"


def test_channels_kept_apart_are_merged_by_time(recognizer):
    random = np.random.RandomState(0)
    turns = [synthetic.speak(w, random)[0] for w in (["sak", "isa"], ["ski", "uki"], ["kasu", "a"])]
    sides = [np.outer(turn, np.eye(2)[number % 2]) for number, turn in enumerate(turns, 1)]
    result = recognizer.transcribe(np.concatenate(sides), synthetic.RATE, channels="apart")
    assert result.text == "sak isa ski uki kasu a" and len(result.lattices) == 2
    assert [word.channel for word in result.words] == [2, 2, 1, 1, 2, 2]


def test_a_click_in_padded_hiss_gives_no_words(recognizer):
    samples = np.pad(np.random.RandomState(0).randn(48000) / 900, 1700)
    samples[20000] = 0.9
    assert recognizer.transcribe(samples, 16000).text == ""


def test_batches_as_on_a_gpu_give_the_same_words_even_when_memory_runs_out(recognizer, monkeypatch):
    random, sizes = np.random.RandomState(0), []
    sentences = [list(random.choice(list(synthetic.LEXICON), n)) for n in (4, 90, 6, 5, 3)]
    audio = [synthetic.speak(words, random)[0] for words in sentences]
    audio.insert(2, np.zeros(9, np.float32))
    search = recognizer.engine.search

    def search_two_at_most(batch):
        sizes.append(len(batch))
        if len(batch) > 2:
            raise RuntimeError("CUDA out of memory")
        return search(batch)

    monkeypatch.setattr(recognizer.engine, "search", search_two_at_most)
    requests = [Request(lambda rate, own=samples: [own], speaker="one") for samples in audio]
    done = list(replace(recognizer, batch_frames=10_000).transcribe_all(requests, threads=2))
    assert done.pop(2).transcript.text == "" and max(sizes) > 2
    assert [request.transcript.text.split() for request in done] == sentences


def test_a_calls_dialogue_state_replaces_the_one_at_load(trained, tmp_path):
    (path := tmp_path / "list").write_text("Isa\n[one]\nSki\n[two]\nKasu\n")
    (other := tmp_path / "other").write_text("[three]\nKASU\n")
    samples, _ = synthetic.speak(["ski", "kasu", "isa"], np.random.RandomState(1))
    recognizer = Recognizer.load(trained.model, important=path, state="one")
    for options, text in [
        ({"state": "two"}, "ski Kasu Isa"),
        ({"state": "two", "important": ["SKI"]}, "SKI Kasu Isa"),
        ({"state": "three", "important": other}, "ski KASU Isa"),
        ({"state": ""}, "ski kasu Isa"),
        ({}, "Ski kasu Isa"),
    ]:
        assert recognizer.transcribe(samples, synthetic.RATE, **options).text == text


def test_standing_entries_are_not_pronounced_again_for_each_list(trained, monkeypatch):
    lists = Recognizer.load(trained.model, important=["Kasuki"]).lists
    lists.targets(("Sakusa",), None)
    asked, pronounce = [], lists.lexicon().pronounce
    monkeypatch.setattr(
        lists.lexicon(), "pronounce", lambda own: pronounce(asked.extend(own) or own)
    )
    assert {*lists.targets(("Ukisa",), None).forms} == {"ukisa", "kasuki"} and asked == ["ukisa"]
