"""The training recipe's configuration file."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Annotated, Any, Literal, get_args

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from asr.errors import InputError
from asr.files import PathLike, read_text
from asr.lm.ngram import Units
from asr.search import SearchOptions

LONGEST_CONFIG = 1_000_000  # bytes
MOST_VALUES = 100_000  # with each alias written out


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


Paths = Annotated[list[str], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)]


class Corpora(Section):
    train: str
    dev: str | None = None  # tunes the language-model weight
    test: Paths = []


class Features(Section):
    size: Literal[25, 39] = 39
    rate: int = Field(default=16000, ge=8000, le=48000)
    normalise_variances: bool = True


class Stage(Section):
    """With `states`, the stage starts by growing a tree with so many leaves."""

    states: int | None = Field(default=None, gt=0, lt=65536)
    mixtures: int = Field(gt=0, le=1024)
    iterations: int = Field(ge=2)
    realignments: NonNegativeInt
    hours: PositiveFloat | None = None  # train on about this much, spread over the corpus
    lda: int | None = Field(default=None, ge=2, le=100)  # project to this size, from here on
    adapt: bool = False  # transform each speaker's features

    @model_validator(mode="after")
    def one_transform(self) -> "Stage":
        if self.lda and self.adapt:
            raise ValueError("give `lda` a stage of its own, before the one with `adapt`")
        if (self.lda or self.adapt) and not self.states:
            raise ValueError("`lda` and `adapt` need a stage with `states`")
        return self


class Hybrid(Section):
    """A network that learns from the last stage's alignments, and takes the GMM's place."""

    start: str | None = None  # a hybrid model's folder, to go on from; it settles the shape
    encoder: str | None = None  # a pretrained one's hub name or folder
    layers: list[PositiveInt] | None = Field(default=None, min_length=1)  # of the encoder
    states: int = Field(default=1000, gt=0, le=10000)
    width: int = Field(default=256, ge=8, le=4096)
    depth: int = Field(default=9, gt=0, le=100)
    epochs: int = Field(default=36, gt=0, le=10000)
    batch: int = Field(default=32, gt=0, le=65536)  # chunks, over all processes
    learning_rate: PositiveFloat = 0.008

    @model_validator(mode="after")
    def layers_of_encoder(self) -> "Hybrid":
        if self.layers and not self.encoder:
            raise ValueError("`layers` are those of an `encoder`; the network's own are `depth`")
        settled = sorted(self.model_fields_set & {"encoder", "layers", "states", "width", "depth"})
        if self.start and settled:
            raise ValueError(f"the model in `start` settles `{settled[0]}`; leave that out")
        return self


class Oov(Section):
    """As the options of `asr lm build`."""

    classes: Paths = []
    units: Units = "syllables"
    nouns: str | None = None
    noun_share: float | None = Field(default=None, ge=0, le=1)


class LanguageModel(Section):
    text: Paths = []  # without `text` or `arpa`, the training transcripts
    arpa: str | None = None
    order: int = Field(default=2, gt=0, le=8)
    vocabulary_size: PositiveInt | None = 80000
    min_counts: list[PositiveInt] | None = None  # see `cutoffs`
    oov: Oov | None = None  # makes the model hierarchical
    rescoring_order: int = Field(default=3, ge=0, le=8)  # of the second pass; 0 for none
    rescoring_arpa: str | None = None  # in place of one from the text
    important: str | None = None  # a list of words to reweight, in both passes
    weight: PositiveFloat = 20.0

    @property
    def rescores(self) -> bool:
        return bool(self.rescoring_arpa or (self.rescoring_order > self.order and not self.arpa))

    @property
    def cutoffs(self) -> list[int]:
        """By default `text` loses n-grams seen once, which make up most of a graph."""
        return ([2] if self.text else []) if self.min_counts is None else self.min_counts

    @model_validator(mode="after")
    def one_source(self) -> "LanguageModel":
        if self.text and self.arpa:
            raise ValueError("give `text` or `arpa`, not both")
        if self.oov and self.arpa:
            raise ValueError("`oov` needs text; `asr lm build --oov` makes an ARPA file with it")
        return self


class Decoding(Section):
    engine: Literal["auto", "native", "k2"] = "auto"
    beam: PositiveFloat = SearchOptions.beam
    max_active: PositiveInt = SearchOptions.max_active
    lattice_beam: PositiveFloat = SearchOptions.lattice_beam


class TrainingConfig(Section):
    corpora: Corpora = Corpora(
        train="librispeech:train-clean-5",
        dev="librispeech:dev-clean-2",
        test=["librispeech:test-clean"],
    )
    features: Features = Features()
    lexicon: str | None = None
    units: Literal["phones", "letters"] = "phones"
    stages: list[Stage] = Field(
        default=[
            Stage(mixtures=6, iterations=20, realignments=12, hours=1.5),
            Stage(states=1000, mixtures=4, iterations=8, realignments=1),
            Stage(states=2000, mixtures=14, iterations=24, realignments=3),
        ],
        min_length=1,
    )
    pronunciation_probabilities: bool = False  # and those of pauses
    genders: bool = False
    network: Hybrid | None = None
    language_model: LanguageModel = LanguageModel()
    decoding: Decoding = Decoding()

    @field_validator("stages")
    @classmethod
    def monophones_first(cls, stages: list[Stage]) -> list[Stage]:
        if stages[0].states or not all(stage.states for stage in stages[1:]):
            raise ValueError("the first stage (monophones) takes no `states`; all others need it")
        return stages

    @model_validator(mode="after")
    def no_idle_key(self) -> "TrainingConfig":
        if self.lexicon and self.units == "letters":
            raise ValueError("give a `lexicon` or `units: letters`, not both")
        if self.genders and self.network:
            raise ValueError("`genders` are for a GMM; a `network` takes its place")
        return self


def parse_yaml(text: str, name: object) -> Any:
    try:
        check_nodes(yaml.compose(text, yaml.SafeLoader), name)
        return yaml.safe_load(text)
    except InputError:
        raise
    except RecursionError:
        raise InputError(f"{name}: nested too deeply") from None
    except (ValueError, LookupError, AttributeError, OverflowError) as error:  # as from 2024-13-01
        raise InputError(f"{name}: a value cannot be read ({error}); put it in quotes") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{name}, line {mark.line + 1}" if mark else name
        raise InputError(f"{place}: {getattr(error, 'problem', 'not YAML text')}") from None


def check_nodes(root: yaml.Node | None, name: object) -> None:
    """Refuse aliases that multiply, and a repeated key, of which YAML would keep only the last."""
    nodes = [root]
    for node in nodes:
        if isinstance(node, yaml.SequenceNode):
            nodes += node.value
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                nodes += key, value
                if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                    if key.value in seen:
                        place = f"{name}, line {key.start_mark.line + 1}"
                        raise InputError(f'{place}: "{key.value}" is given twice')
                    seen.add(key.value)
        if len(nodes) > MOST_VALUES:
            raise InputError(f"{name}: over {MOST_VALUES:,} values, with its aliases written out")


def parse_change(text: str) -> tuple[str, Any]:
    """ "language_model.order=3" → ("language_model.order", 3)"""
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f'--set "{text}": expected KEY=VALUE')
    return key.strip(), parse_yaml(value, f"--set {key}")


def load_config(path: PathLike | None, changes: Sequence[tuple[str, Any]] = ()) -> TrainingConfig:
    """Read the YAML file, if any, and apply `changes` such as ("corpora.train", "my/folder")."""
    content: Any = {}
    if path:
        content = parse_yaml(read_text(path, LONGEST_CONFIG), path) or {}
    path = path or "the configuration"
    for key, value in changes:
        *sections, last = key.split(".")
        target = content
        for section in sections:
            target = target.setdefault(section, {}) if isinstance(target, dict) else None
        if not isinstance(target, dict):
            raise InputError(f"{path}: cannot set {key}, which is not inside a section")
        target[last] = value
    try:
        return TrainingConfig.model_validate(content)
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, problem['loc'])) or 'top level'}: {explain(problem)}"
            for problem in error.errors()[:10]
        )
        raise InputError(f"{path}: {'; '.join(problems)}") from None


def explain(problem: Any) -> str:
    if problem["type"] != "extra_forbidden":
        return (
            "expected YAML keys and values" if problem["type"] == "model_type" else problem["msg"]
        )
    *parents, key = problem["loc"]
    section: Any = TrainingConfig
    for parent in parents:
        if isinstance(parent, str):  # the section may be optional, or in a list
            kind = section.model_fields[parent].annotation
            section = (*get_args(kind), kind)[0]
    if nearest := get_close_matches(key.lower(), section.model_fields, 1):
        return f'unknown key (did you mean "{nearest[0]}"?)'
    return f"unknown key (the keys here are {', '.join(section.model_fields)})"
