import pytest

from asr.errors import InputError


@pytest.fixture(autouse=True)
def audio(write):
    write("a.wav"), write("sub/b.wav")


@pytest.mark.parametrize(
    "table",
    [
        'audio,text\na.wav,"Hi, there"\nsub/b.wav,1000\n',
        'audio,text\na.wav,Hi, there\n"sub/b.wav",1,000\n',
        "\ufeffText;Audio Path;Notes\r\nHi, there;a.wav;x\r\n;;\r\n\r\n1000;sub\\b.wav\r\n",
        'sep=,\nMy corpus\n"file_name", "transcription"\n"a.wav", "Hi\nthere"\n sub/b.wav , 1000',
        'id\tpath\tsentence\n\ta.wav\t"Hi," there\n\tsub/b.wav\t1000"\n',
        'wav\ttext\n"a.wav"\t"Hi\n""there"""\n# a remark\nwav\ttext\nsub/b.wav\t1000\n',
        'path\ttext\tage\na.wav\t"Hi there\told\nsub/b.wav\t1000"\tyoung\n',
        'text,audio\n"Hi\nthere",a.wav\n1000,sub/b.wav\n',
        "a.wav|Hi there\nsub/b.wav|1000\n",
        "a.wav,Hi, there\nsub/b.wav,1000\n",
    ],
)
def test_tables_as_people_save_them_give_the_same_corpus(write, prepare, table):
    assert prepare(write("t.csv", table)).rows("id", "speaker", "text", "duration") == [
        ("a", "a", "hi there", 2),
        ("b", "b", "one thousand", 2),
    ]


def test_ids_and_speakers_are_kept_without_white_space(write, prepare):
    corpus = prepare(write("t.csv", "ID,Speaker,audio,text\nmy one,Ann Lee,a.wav,hi\n"))
    assert corpus.rows("id", "speaker", "recording") == [("my_one", "Ann_Lee", "a")]


def test_times_cut_one_file_into_utterances(write, prepare):
    table = "audio;start;end;text\na.wav;0,25;1;x\na.wav;1.5;;y\n"
    corpus = prepare(write("t.csv", table))
    assert corpus.rows("id", "speaker") == [("a-00000250", "a"), ("a-00001500", "a")]
    assert corpus.heard() == [(0.25, 1), (1.5, 2)]


def test_common_voice_audio_is_found_in_clips(write, prepare):
    write("clips/c.mp3")
    corpus = prepare(write("dev.tsv", "client_id\tpath\tsentence\nann\tc.mp3\tHi.\n"))
    assert corpus.rows("id", "speaker", "text") == [("c", "ann", "hi")]


def test_a_blank_text_is_untranscribed_and_a_blank_path_is_skipped(write, prepare):
    corpus = prepare(write("t.csv", "audio,text\na.wav,\n,Lost words\n"))
    assert corpus.rows("id", "text") == [("a", None)]
    assert corpus.lost == {"t-3": "lost words"}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("name,words\nx,hi\n", 'no header with an "audio" column'),
        ("a.wav,ann,hi\n", 'no header with an "audio" column'),
        ("audio,said\na.wav,hi\n", 'line 1: no column is named "text"; is it "said"'),
        ("audio,text,sentence\n", 'line 1: "text" and "sentence" could each be the text'),
        ("text,audio\nHi, you,a.wav\n", "line 2: 3 cells under 2 headings"),
        ('audio,text\na.wav,"Hi\nsub/b.wav,you\n', "line 2: a quotation mark is not closed"),
        ('audio,text,speaker\na.wav,"Hi,ann\n', "line 2: a quotation mark is not closed"),
        ("audio,start,text\na.wav,soon,hi\n", 'line 2: time "soon"'),
        ("audio,text\na.wav,hi\n\na.wav,bye\n", 'line 4: an earlier utterance has the id "a"'),
        ("audio,Start (ms),text\n", "line 1: .* is not in seconds"),
        ("audio,text\n", "holds no utterances"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_line(write, prepare, table, message):
    with pytest.raises(InputError, match=f"t.csv.*{message}"):
        prepare(write("t.csv", table))


def test_a_total_row_is_no_utterance(write, prepare):
    corpus = prepare(write("t.csv", "audio,text,duration\na.wav,total,2\nTotal:,,2.0\n"))
    assert corpus.rows("id", "text") == [("a", "total")] and not corpus.skipped


def test_a_path_is_found_whichever_way_its_accents_are_written(write, prepare):
    write("zoe\u0308.wav")
    assert prepare(write("t.csv", "audio,text\nzoë.wav,hi\n")).rows("text") == [("hi",)]
