import pytest

from asr.text.nouns import load_nouns


@pytest.mark.parametrize(
    "text",
    [
        '"Lee, Ann",name\nchair\n',
        "sep=;\nMy nouns;2 May\nClass;Word\nname;Ann Lee\n;chair\nTotal;2\n",
        "My nouns\nLee, Ann;name\nchair;other\n",
        "word\tclass\tnote\nLee, Ann\tname\tboss; new\nchair\n",
        "# people\nword,class\nAnn Lee,name\nword,class\nchair,\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "nouns").write_text(text)
    assert load_nouns(tmp_path / "nouns") == {"ann": "name", "lee": "name", "chair": "other"}
