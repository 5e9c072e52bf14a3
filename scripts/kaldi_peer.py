"""Running Kaldi's `latgen-faster-mapped` on our graph and scores."""

import re
import struct
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

import kaldifst
import numpy as np

from asr.acoustic.topology import STATES, Topology, phone_groups
from asr.graph.decoding import DecodingGraph
from asr.graph.layout import to_network
from asr.graph.network import NONE
from asr.graph.openfst import Fst, make_arcs, to_kaldifst
from asr.search import SearchOptions


class KaldiPeer:
    """Writes its inputs into `folder`. `programs` is the folder of Kaldi's executables."""

    def __init__(
        self,
        programs: Path,
        folder: Path,
        topology: Topology,
        graph: DecodingGraph,
        scores: Iterable[np.ndarray],
    ) -> None:
        self.programs, self.folder, self.words = programs, folder, graph.words
        ranks = write_transition_model(topology, folder / "transitions")
        network = to_network(graph.layout)
        arcs = network.arcs
        # A state's self-loop has the first of its two transition ids.
        ids = 2 * ranks[arcs["column"]] + 1 + (arcs["source"] != arcs["target"])
        inputs = np.where(arcs["column"] == NONE, 0, ids)
        labelled = make_arcs(inputs, arcs["word"] + 1, arcs["cost"], arcs["target"])
        fst = to_kaldifst(Fst(arcs["source"], labelled, network.final_costs))
        kaldifst.StdConstFst(fst).write(str(folder / "graph"))
        (folder / "nothing").touch()
        with open(folder / "scores", "wb") as archive:
            for number, matrix in enumerate(scores):
                shape = struct.pack("<bibi", 4, len(matrix), 4, matrix.shape[1])
                archive.write(b"%d \0BFM " % number + shape + matrix.tobytes())

    def run(self, program: str, *arguments: str) -> str:
        command = [str(self.programs / program), *arguments]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        return result.stderr

    def decode(self, options: SearchOptions) -> tuple[float, dict[int, list[str]]]:
        """The seconds by Kaldi's own clock, less those of a run on no utterances; and the words."""

        def seconds(scores: str) -> float:
            log = self.run(
                "latgen-faster-mapped",
                f"--acoustic-scale={1 / options.weights.lm_weight}",
                f"--beam={options.beam}",
                f"--max-active={options.max_active}",
                f"--lattice-beam={options.lattice_beam}",
                "--allow-partial=true",
                *("transitions", "graph", f"ark:{scores}", "ark:lattices", "ark,t:words"),
            )
            if not (timed := re.search(r"Time taken (\S+)s", log)):
                raise RuntimeError(f"latgen-faster-mapped failed:\n{log[-2000:]}")
            return float(timed[1])

        idle = seconds("nothing")
        return seconds("scores") - idle, self.read_words("words")

    def oracle_words(self, references: Sequence[Sequence[str]]) -> dict[int, list[str]]:
        """The path nearest to its reference in each lattice of the last `decode`."""
        labels = {word: number + 1 for number, word in enumerate(self.words)}
        with open(self.folder / "references", "w") as file:
            for number, words in enumerate(references):
                print(number, *(labels.get(word, len(labels) + 1) for word in words), file=file)
        self.run("lattice-oracle", "ark:lattices", "ark:references", "ark,t:oracle")
        return self.read_words("oracle")

    def read_words(self, name: str) -> dict[int, list[str]]:
        rows = (map(int, line.split()) for line in (self.folder / name).read_text().splitlines())
        return {number: [self.words[label - 1] for label in labels] for number, *labels in rows}


def write_transition_model(topology: Topology, path: Path) -> np.ndarray:
    """Tell Kaldi each column's phone and state. Returns each column's place in Kaldi's order."""
    tree, groups = topology.tree, phone_groups(topology.phones)
    pending = {(groups[phone] + 1, state, at) for (phone, state), at in np.ndenumerate(tree.roots)}
    triples = []
    while pending:
        phone, state, at = pending.pop()
        if at < 0:
            triples.append((phone, state, ~at))
        else:
            pending |= {(phone, state, child) for child in tree.children[at]}
    triples.sort()
    states = (
        f"<State> {s} <PdfClass> {s} <Transition> {s} 0.5 <Transition> {s + 1} 0.5 </State>"
        for s in range(STATES)
    )
    with open(path, "w") as file:
        print("<TransitionModel> <Topology> <TopologyEntry> <ForPhones>", file=file)
        print(*range(1, groups.max() + 2), "</ForPhones>", *states, file=file)
        print(f"<State> {STATES} </State> </TopologyEntry> </Topology>", file=file)
        print("<Triples>", len(triples), *np.ravel(triples), "</Triples>", file=file)
        print("<LogProbs> [", *[0] * (2 * len(triples) + 1), "] </LogProbs>", file=file)
        print("</TransitionModel>", file=file)
    return np.argsort([column for _, _, column in triples])
