from pathlib import Path

import pytest

from asr.errors import InputError
from asr.train.config import load_config, parse_change

CONFIGS = Path(__file__).parents[2] / "configs"


def test_the_default_config_spells_out_the_defaults():
    assert load_config(CONFIGS / "default.yaml").model_dump() == load_config(None).model_dump()


@pytest.mark.parametrize(
    ("name", "size"), [("important-words", (3000, 8)), ("hierarchical-oov", (1400, 5))]
)
def test_the_papers_configs_have_the_papers_sizes(name, size):
    config = load_config(CONFIGS / f"{name}.yaml")
    assert (config.stages[-1].states, config.stages[-1].mixtures, config.features.size) == (
        *size,
        25,
    )


def test_ones_own_training_corpus_brings_no_download():
    config = load_config(None, [("corpora.train", "mine"), parse_change("language_model.order=3")])
    assert (config.corpora.dev, config.corpora.test, config.language_model.order) == (None, [], 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("featurs: {size: 39}", 'featurs: unknown key .did you mean "features"'),
        ("stages: [{Mixtures: 1}]", r'stages\.0\.Mixtures: .*"mixtures"'),
        ("language_model: {oov: {unit: flat}}", 'did you mean "units"'),
        ("features: {order: 3}", "the keys here are size, rate"),
        ("genders: true\n\ngenders: false", 'line 3: "genders" is given twice'),
        ("lexicon: 2024-13-01", "put it in quotes"),
        ("features: {size: 40}", r"features\.size: .*25 or 39"),
        ("features:\n  size: 39\n rate: 8", "line 3"),
        ("stages: [{states: 9, mixtures: 1, iterations: 2, realignments: 0}]", "monophones"),
        ("- a list", "top level"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"bad\.yaml.*{message}"):
        load_config(tmp_path / "bad.yaml")
