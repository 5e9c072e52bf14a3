"""`asr lm`: build an n-gram model from text, and measure a model's perplexity."""

import json
import logging
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from asr.cli.outputs import check_output
from asr.errors import InputError

logger = logging.getLogger(__name__)
app = typer.Typer(help="Build and evaluate n-gram language models.", no_args_is_help=True)


class OovUnits(str, Enum):
    syllables = "syllables"
    morae = "morae"
    phones = "phones"
    flat = "flat"


Texts = Annotated[
    list[Path], typer.Argument(metavar="TEXT...", help="UTF-8 or .gz, one sentence a line.")
]


@app.command()
def build(
    texts: Texts,
    out: Annotated[
        Path, typer.Option("--out", "-o", help="The ARPA file to write; .gz compresses it.")
    ],
    order: Annotated[
        int, typer.Option(min=1, help="Higher: predicts better, needs more text and memory.")
    ] = 3,
    vocabulary_size: Annotated[
        int | None,
        typer.Option(min=1, help="Keep this many of the most frequent words; the rest are <unk>."),
    ] = None,
    vocabulary: Annotated[
        Path | None, typer.Option(help="The model's words, one a line; the rest are <unk>.")
    ] = None,
    min_counts: Annotated[
        str,
        typer.Option(
            metavar="N,N,...",
            help="Least count kept for 2-grams, 3-grams...; the last holds for higher orders. "
            "Higher: a smaller model that predicts less well.",
        ),
    ] = "1",
    target: Annotated[
        list[Path] | None,
        typer.Option(metavar="TEXT", help="Adapt to this text, whose counts weigh alpha each."),
    ] = None,
    alpha: Annotated[
        float | None, typer.Option(help="Higher trusts the target text more. Default: 50.")
    ] = None,
    oov: Annotated[
        bool, typer.Option("--oov", help="A hierarchical model, which can spell unknown words.")
    ] = False,
    oov_classes: Annotated[
        str, typer.Option(metavar="NAME,...", help="Classes beside other: name, place, or yours.")
    ] = "",
    oov_units: Annotated[
        OovUnits | None, typer.Option(help="What OOVs are spelt in. Default: syllables.")
    ] = None,
    nouns: Annotated[
        Path | None, typer.Option(help="Lines of a noun and perhaps its class. Default: English.")
    ] = None,
    noun_share: Annotated[
        float | None,
        typer.Option(help="How far an OOV is expected where nouns are, not where OOVs were: 0-1."),
    ] = None,
    classes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the text's tokens of these classes.")
    ] = None,
    as_is: Annotated[
        bool, typer.Option("--as-is", help="Keep case, punctuation and digits as they are.")
    ] = False,
) -> None:
    """Estimate a modified Kneser-Ney model from text, and write it as an ARPA file."""
    from asr import lm
    from asr.lm.counts import ALPHA

    if alpha is not None and not target:
        raise InputError("--alpha needs --target")
    cutoffs = parse_counts(min_counts)
    check_output(out, [*texts, *(target or ()), *filter(None, [vocabulary, nouns, classes])])
    words = lm.read_vocabulary(vocabulary, as_is) if vocabulary else None
    oovs, tokens = None, [f"<{name}>" for name in (lm.read_classes(classes) if classes else ())]
    if oov or oov_classes or oov_units or nouns or noun_share is not None:
        names = oov_classes.lower().replace(",", " ").split()
        oovs = lm.OovClasses.load(nouns, names, oov_units.value if oov_units else None, noun_share)
    model = lm.estimate(
        lm.read_sentences(texts, as_is, tokens),
        order,
        vocabulary_size,
        words,
        cutoffs,
        target=lm.read_sentences(target, as_is, tokens) if target else None,
        alpha=ALPHA if alpha is None else alpha,
        classes=oovs,
        tokens=tokens,
    )
    lm.write_arpa(model, out)
    sizes = ", ".join(f"{len(table):,} {n}-grams" for n, table in enumerate(model.tables, 1))
    logger.info("wrote %s: %s", out, sizes)


@app.command()
def reweight(
    source: Annotated[Path, typer.Argument(metavar="IN", help="An ARPA file, or its .gz.")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The ARPA file to write.")],
    important: Annotated[Path, typer.Option(metavar="FILE", help="One word a line.")],
    weight: Annotated[float, typer.Option(min=1e-30, max=1e30, help="Times each word's own.")],
) -> None:
    """Multiply the probabilities of important words by a weight, and renormalise each history."""
    from asr import lm
    from asr.lm.reweighting import read_weights, with_weights

    check_output(out, [source, important])
    model = lm.read_arpa(source)
    lm.write_arpa(with_weights(model, read_weights(important, weight, model.words)), out)


@app.command()
def perplexity(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="An ARPA file, or its .gz.")],
    texts: Texts,
    as_is: Annotated[
        bool | None,
        typer.Option(
            "--as-is/--normalise",
            help="Score the text as it is, or normalised and in the model's letter case. "
            "Default: whichever fits the model's words.",
            show_default=False,
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Measure how well a model predicts a text."""
    from asr.lm import read_arpa
    from asr.lm.evaluation import perplexity_of_files

    result = perplexity_of_files(read_arpa(model), texts, as_is)
    if as_json:
        names = ("sentences", "words", "oovs", "log_prob", "normalised")
        figures = {
            "perplexity": result.including_oovs,
            "perplexity_excluding_oovs": result.excluding_oovs,
        }
        print(json.dumps(figures | {name: getattr(result, name) for name in names}))
        return
    print(f"Perplexity including OOVs  {result.including_oovs:.7g}")
    print(f"Perplexity excluding OOVs  {result.excluding_oovs:.7g}")
    print(f"OOVs                       {result.oovs} ({result.oovs / result.words:.2%})")
    print(f"Words                      {result.words}")
    print(f"Sentences                  {result.sentences}")
    print(f"Text                       {'normalised' if result.normalised else 'as it is'}")


def parse_counts(text: str) -> list[int]:
    counts = [count.strip() for count in text.split(",")]
    if not all(count.isdecimal() and int(count) > 0 for count in counts):
        raise InputError(f'--min-counts: expected whole numbers from 1 up, as in 1,2; got "{text}"')
    return [int(count) for count in counts]
