import json

import pytest

from asr.corpora.wuw import clean_transcript
from asr.errors import InputError
from asr.text.normalise import normalise


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("{lip smack}so [hum/] call ^Ada [/hum] [[click]]", "so call ada"),
        ("[hum/ yes {cough} it is [\\hum]", "yes it is"),
        ("((maybe so)) (( )) +gonna *kinda %um", "maybe so gonna kinda um"),
        ("my ~DVD ~A~B", "my d v d a b"),
        ("a cu- cut -ut wo(-) well-made word", "a cut well made word"),
        ("ask_Think Engine_or _Onward_, wild fire", "ask thinkengine or onword wildfire"),
        ("myoperatorwill I\ufffdd", "my operator will i'd"),
    ],
)
def test_markup_leaves_the_spoken_words(written, spoken):
    assert normalise(clean_transcript(written)) == spoken.split()


def test_calls_are_speakers_and_their_numbers_choose_the_part(write, prepare, tmp_path):
    calls = {199: "a", 200: "Hi _Voyager_", 249: "[[skip]] ", 250: "d"}
    entries = [
        {"sessionNumber": f"{call:05d}", "filePath": f"calls/{call}.ulaw", "transcription": text}
        for call, text in calls.items()
    ]
    write("data.json", json.dumps({"entries": entries}))
    for call in calls:
        write(f"calls/{call}.ulaw", "z" * 4000)
    corpus = prepare(f"wuw:{tmp_path}:dev")
    assert corpus.rows("speaker", "text") == [("WUWII00200", "hi voyager"), ("WUWII00249", None)]
    assert corpus.utterances[0].load(16000).shape == (8000,)
    for source in tmp_path, f"wuw:{tmp_path}", f"wuw:{tmp_path}:eval":
        with pytest.raises(InputError, match=r"dev or :?test"):
            prepare(source)


def test_the_real_parts_cover_the_corpus_and_share_no_call(data, prepare):
    parts = [prepare(f"wuw:{data}/wuw-corpus-ii:{part}") for part in ("train", "dev", "test")]
    assert [len(part.utterances) for part in parts] == [881, 195, 305]
    assert sum(len(set(part.rows("speaker"))) for part in parts) == 277
