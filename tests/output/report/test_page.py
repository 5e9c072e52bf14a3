import io
import json
import os
import re
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import numpy as np
import pytest

from asr.audio.reading import read_audio
from asr.batch.job import Job
from asr.corpora import prepare_corpus
from asr.errors import InputError, Skipped
from asr.output.report import review, write_report


class Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()
        self.handle_data, self.handle_endtag = self.tree.data, self.tree.end

    def handle_starttag(self, name, attributes):
        self.tree.start(name, dict(attributes))
        if name == "meta":
            self.tree.end(name)


@pytest.fixture
def page(tmp_path):
    def make(source, reference=None, **options):
        if reference is not None:
            (tmp_path / "said").write_text(reference)
            options["reference"] = tmp_path / "said"
        write_report(source, tmp_path / "page.html", **options)
        parser = Parser()
        parser.feed((tmp_path / "page.html").read_text("utf-8"))
        return parser.tree.close().find(".//main")

    return make


@pytest.fixture
def job(tmp_path, tones):
    """Lay out a decoding job whose one utterance starts 5 s into the recording."""

    def make(audio=tones.mono):
        corpus, job = tmp_path / "corpus", Job(tmp_path / "job", {}, 1, True)
        corpus.mkdir()
        files = {"wav.scp": f"rec {audio}", "segments": "u rec 5 9", "text": "u one two"}
        for name, line in files.items():
            (corpus / name).write_text(f"{line}\n")
        prepare_corpus(corpus, job.manifest, Skipped(), True)
        job.record.write_text("{}")
        (job.folder / "reference").write_text("u one two\n")
        result = {"id": "u", "text": "one", "words": [tones.word("one", 1, 0.5)]}
        tones.write(result, path=job.folder / "results.jsonl")
        return job

    return make


def text(element):
    return " ".join(" ".join(element.itertext()).split())


def segments(main):
    return main.findall("section/ol/li")


def words(item):
    """A wrong word is followed by a slash and the reference's."""
    return ["/".join(part.text for part in w.findall("span")) for w in item.find("p")]


def sound(item):
    return read_audio(io.BytesIO(b64decode(item.get("data-opus"))), 16000)


def pitch(samples):
    return round(np.abs(np.fft.rfft(samples)).argmax() * 16000 / len(samples), -2)


def test_segments_are_listed_least_reliable_first_with_their_alignment(page, tones):
    main = page(tones.write(), "talk well the new york is cat zorb\n")
    assert list(map(words, segments(main))) == [
        ["bat/cat", "Zorb", "sat/–"],
        ["–/well", "the", "New York", "–/is"],
    ]


def test_the_limit_bounds_the_listing_but_not_the_figures(page, tones, monkeypatch):
    monkeypatch.setattr(review, "BATCH_WORDS", 6)
    confidences = np.random.default_rng(0).permutation(20) / 20
    results = [
        {"id": f"u{c}", "text": "a", "confidence": c, "words": [tones.word("a", 1, c)]}
        | {"unheard": [[0, 1 + c]]}
        for c in confidences
    ]
    said = "".join(f"u{c} {'a' if c >= 0.25 else 'b'}\n" for c in confidences)
    main = page(tones.write(*results), said, limit=2)
    assert [name.text for name in main.iter("bdi")] == ["u0.95", "u0.9", "u0.0", "u0.05"]
    assert "first 2 of 20 segments" in text(main) and "first 2 of 20 stretches" in text(main)
    assert text(main.findall(".//tr")[1]).startswith("Words 20 25.0% 1.000")


def test_the_figures_and_the_charts_on_paper(page, tones):
    main = page(tones.write(), "talk the new york cat zorb sat\n")
    rows = list(map(text, main.iter("tr")))
    assert rows[1] == "Words 5 20.0% 0.750 0.161 0.310 0.000 0.550"
    assert rows[2] == "Utterances 1 100.0% – – 0.200 1.000 –"
    curve, diagram = main.findall(".//polyline[@class='curve']")[:2]
    assert curve.get("points") == "0.0,200.0 200.0,100.0 200.0,133.3 200.0,150.0 200.0,160.0"
    assert diagram.get("points") == "90.0,0.0 110.0,200.0 150.0,0.0 170.0,0.0 190.0,0.0"


def test_only_an_uncalibrated_result_says_so(page, tones):
    assert "calibrated" not in text(page(tones.write()))
    del tones.result["calibrated"]
    assert text(page(tones.write()).find("p")).startswith("Not calibrated. 1 of 1 results")


def test_results_without_confidences_go_by_their_errors(page, tones):
    for own in tones.result, *tones.result["words"], *tones.result["segments"]:
        own.pop("confidence")
        own.pop("reliable", None)
    main = page(tones.write(), "talk the new york cat zorb sat\n")
    assert [words(item)[0] for item in segments(main)] == ["bat/cat", "the"]
    assert "No confidences." in text(main) and "unreliable" not in text(main).lower()


def test_overlapping_channels_keep_their_own_words_and_sound(page, tones):
    said = [tones.word("left", 2, 0.5, channel=1), tones.word("right", 2, 0.5, channel=2)]
    result = {"id": "my call", "text": "left right", "audio": str(tones.stereo)}
    items = segments(page(tones.write(result | {"words": said, "segments": said}), "my_call left"))
    assert [(words(own), pitch(sound(own))) for own in items] == [
        (["right/–"], 2500),
        (["left"], 500),
    ]


def test_a_result_with_no_words_can_be_heard_whole(page, tones):
    (item,) = segments(page(tones.write({"id": "u", "text": "", "audio": str(tones.mono)}), "u a"))
    assert words(item) == ["–/a"] and "No words." in text(item)
    assert len(sound(item)) == pytest.approx(12 * 16000, abs=400)


def test_a_job_gives_its_own_references_and_audio(page, job):
    folder = job().folder
    for source in folder, folder / "results.jsonl":
        (item,) = segments(page(source))
        assert words(item) == ["one", "–/two"] and pitch(sound(item)) == 900


def test_an_earlier_job_is_read_from_its_shards(page, job):
    job = job()
    (job.folder / "results.jsonl").unlink()
    with pytest.raises(InputError, match="the job is unfinished"):
        page(job.folder)
    (job.folder / "ctm").touch()
    records = [{"id": "u", "text": "two", "ctm": ["rec 1 7.25 0.50 two"]}]
    job.results(0).write_text(json.dumps({"utterances": [*records, {"id": "v", "skipped": "x"}]}))
    (item,) = segments(page(job.folder))
    assert words(item) == ["–/one", "two"] and pitch(sound(item)) == 1000


def test_piped_audio_runs_only_if_allowed(page, job, tones, tmp_path):
    ran = tmp_path / "ran"
    folder = job(f"touch {ran}; cat {tones.mono} |").folder
    ran.unlink()
    assert "comes from a shell command" in text(page(folder)) and not ran.exists()
    assert pitch(sound(*segments(page(folder, allow_commands=True)))) == 900


@pytest.mark.parametrize("fault", ["gone", "pipe", "not audio", "short", "unnamed"])
def test_missing_audio_does_not_sink_the_page(page, tones, fault, caplog):
    whole = tones.mono.read_bytes()
    tones.mono.unlink()
    if fault == "pipe":
        os.mkfifo(tones.mono)
    elif fault == "unnamed":
        del tones.result["audio"]
    elif fault != "gone":
        tones.mono.write_bytes(whole[:64044] if fault == "short" else b"words, not sound")
    late, early = segments(page(tones.write()))
    assert "No audio: " in text(late) and words(late) == ["bat", "Zorb", "sat"]
    assert ("data-opus" in early.attrib) == (fault == "short") and "no audio for" in caplog.text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("talk the cat", "one whole JSON object a line"),
        ("[1]", "should be an object"),
        ('{"text": ""}', "id: Field required"),
        ('{"id": "u", "text": "a"}', 'no "words"'),
        ('{"id": "u", "text": "", "confidence": NaN}', "confidence: "),
        ('{"id": "u", "text": "", "unheard": [[0, 1e300]]}', "unheard.0.1: "),
        ('{"id": "u", "text": "a", "words": [{"text": "a", "end": 1}]}', "words.0.start: "),
        ('{"id": "talk", "text": ""}', 'id "talk" is already in '),
    ],
)
def test_a_bad_line_is_named(page, tones, line, cause):
    path = tones.write()
    path.write_text(f"{path.read_text()}{line}\n")
    with pytest.raises(InputError, match=rf"results.jsonl, line 2: .*{re.escape(cause)}"):
        page(path)


def test_unusable_folders_and_references_are_refused(page, tones, tmp_path):
    with pytest.raises(InputError, match="holds no results"):
        page(tmp_path)
    with pytest.raises(InputError, match="said: has none of the ids"):
        page(tones.write(), "other words\n")


def test_the_command_replaces_an_earlier_page_and_nothing_else(asr, tones, tmp_path):
    out, inputs = tmp_path / "page.html", (tones.write(), tones.mono)
    (tmp_path / "said.trn").write_text("the new york (talk)\n")
    asr("report", tmp_path, "--out", out)
    asr("report", tmp_path, "--out", out, "--limit", 1, "--reference", tmp_path / "said.trn")
    assert b"first 1 of 2 segments" in out.read_bytes() and b"<svg" in out.read_bytes()
    before = [path.read_bytes() for path in inputs]
    for path in inputs:
        assert "is not a report" in asr("report", tmp_path, "--out", path, code=1).stderr
    assert [path.read_bytes() for path in inputs] == before


def test_a_file_with_no_header_is_heard_in_the_format_that_it_was_decoded_in(page, tones, tmp_path):
    samples = 9000 * np.sin(2 * np.pi * 700 * np.arange(4 * 8000) / 8000)
    (tmp_path / "call.pcm").write_bytes(samples.astype("<i2").tobytes())
    result = {"id": "call", "text": "one", "words": [tones.word("one", 1, 0.5)]}
    result |= {"audio": str(tmp_path / "call.pcm"), "raw": "s16le:8000"}
    assert [pitch(sound(own)) for own in segments(page(tones.write(result)))] == [700]
