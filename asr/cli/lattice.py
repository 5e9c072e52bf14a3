"""`asr lattice`: convert and draw lattices, and list their best paths."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from asr.cli.outputs import check_output
from asr.errors import InputError

if TYPE_CHECKING:
    from asr.lattice.kaldi import Scales
    from asr.lattice.lattice import Lattice, Spell

app = typer.Typer(
    help="Convert and draw lattices, and list their best paths.", no_args_is_help=True
)

Source = Annotated[
    Path,
    typer.Argument(
        metavar="IN", help="A decode folder, .zip or .lattice; SLF or a folder of it; Kaldi text."
    ),
]
Utterance = Annotated[str | None, typer.Option(metavar="ID", help="Take this one alone.")]
Sequences = Annotated[int, typer.Option("-n", min=1, help="Most word sequences an utterance.")]
Graph = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The graph that decoded them, to write OOVs in letters."),
]
Words = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Kaldi's word table. Default: IN.words.txt, or words.txt."),
]
AcousticScale = Annotated[
    float, typer.Option(min=1e-6, max=1e6, help="What weighs the acoustic costs of Kaldi text.")
]
FrameShift = Annotated[
    float, typer.Option(min=1e-3, max=1, help="The seconds in a frame of Kaldi text.")
]


@app.command()
def convert(
    source: Source,
    out: Annotated[
        Path,
        typer.Argument(
            metavar="OUT",
            help=".zip or .lattice; .slf or a new folder for SLF; .ark or .txt for Kaldi text.",
        ),
    ],
    beam: Annotated[
        float | None, typer.Option(min=0, help="Prune. Narrower: smaller, fewer alternatives.")
    ] = None,
    utterance: Utterance = None,
    graph: Graph = None,
    words: Words = None,
    acoustic_scale: AcousticScale = 1.0,
    frame_shift: FrameShift = 0.01,
) -> None:
    """Write lattices in the format that the output's name asks for."""
    from asr.lattice.interchange import KALDI_SUFFIXES, write_any
    from asr.lattice.kaldi import Scales, own_words
    from asr.lattice.paths import prune

    if not out.is_dir():
        check_output(out, inputs(source, words, graph))
    if out.suffix.lower() in KALDI_SUFFIXES:
        check_output(own_words(out), inputs(source, words, graph))
    scales = Scales(acoustic_scale, frame_shift)
    lattices = chosen(source, utterance, words, scales)
    if beam is not None:
        lattices = ((name, prune(lattice, beam)) for name, lattice in lattices)
    write_any(lattices, out, words, scales, speller(graph))


@app.command()
def nbest(
    source: Source,
    n: Sequences = 10,
    utterance: Utterance = None,
    graph: Graph = None,
    words: Words = None,
    acoustic_scale: AcousticScale = 1.0,
) -> None:
    """Print the best word sequences: utterance id, rank, cost and words, between tabs."""
    from asr.lattice.kaldi import Scales
    from asr.lattice.paths import n_best

    spell = speller(graph)
    for name, lattice in chosen(source, utterance, words, Scales(acoustic_scale)):
        for rank, hypothesis in enumerate(n_best(lattice, n, spell), 1):
            text = " ".join(word.text for word in hypothesis.words)
            print(name, rank, f"{hypothesis.cost:.3f}", text, sep="\t")


@app.command()
def draw(
    source: Source,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="The DOT file. Default: standard output.")
    ] = None,
    beam: Annotated[
        float, typer.Option(min=0, help="Wider: more alternatives, harder to read.")
    ] = 5.0,
    n: Sequences = 20,
    utterance: Utterance = None,
    graph: Graph = None,
    words: Words = None,
    acoustic_scale: AcousticScale = 1.0,
    frame_shift: FrameShift = 0.01,
) -> None:
    """Write one lattice, near its best path, as text for Graphviz's `dot`."""
    from asr.lattice.drawing import to_dot
    from asr.lattice.interchange import only
    from asr.lattice.kaldi import Scales
    from asr.saving import write_text

    if out:
        check_output(out, inputs(source, words, graph))
    lattices = chosen(source, utterance, words, Scales(acoustic_scale, frame_shift))
    name, lattice = only(lattices, f"{source} holds several lattices")
    text = to_dot(lattice, beam, name, speller(graph), n)
    if out:
        write_text(out, text)
    else:
        print(text, end="")


def chosen(
    source: Path, utterance: str | None, words: Path | None, scales: "Scales"
) -> Iterator[tuple[str, "Lattice"]]:
    from asr.lattice.interchange import read_any

    for name, lattice in read_any(source, words, scales):
        if utterance in (None, name):
            yield name, lattice
            if utterance is not None:
                return
    if utterance is not None:
        raise InputError(f'{source}: holds no lattice of "{utterance}"')


def inputs(source: Path, words: Path | None, graph: Path | None) -> list[Path]:
    from asr.lattice.interchange import lattice_files
    from asr.lattice.kaldi import word_tables

    files = lattice_files(source)
    tables = [*filter(None, [words]), *(own for file in files for own in word_tables(file))]
    return [*files, *tables, *(graph.glob("*") if graph else ())]


def speller(graph: Path | None) -> "Spell | None":
    from asr.graph.decoding import DecodingGraph

    return DecodingGraph.load(graph).spell if graph else None
