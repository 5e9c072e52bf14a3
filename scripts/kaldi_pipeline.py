"""Kaldi's programs doing what `asr train` and the commands after it do, on every core.

It has our lexicon, language models, schedule and number of Gaussians, and Kaldi's usual recipe
otherwise. Normalised features are kept on disk, so no pass computes them again.
"""

import math
import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

from asr.acoustic.topology import Topology, phone_groups
from asr.corpora import Utterance
from asr.saving import write_text
from asr.text.lexicon import Pronunciation
from asr.threads import core_count
from asr.train.config import Stage
from asr.train.triphones import plan

SCALES = "--transition-scale=1 --acoustic-scale=0.1 --self-loop-scale=0.1"
BEAMS = "--beam=13 --max-active=7000 --lattice-beam=6"
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}  # a job
PLACES = "BIES"  # of a phone in its word


def run(command: str) -> None:
    """In the current folder. With JOB in it, once for each core."""
    jobs = range(core_count() if "JOB" in command else 1)
    lines = [f"set -eo pipefail; {command.replace('JOB', str(job))}" for job in jobs]
    with open("kaldi.log", "w") as log:
        start = partial(subprocess.Popen, stdout=log, stderr=log, env=os.environ | ONE_THREAD)
        running = [start(["bash", "-c", own]) for own in lines]
        if any([process.wait() for process in running]):  # noqa: C419
            raise RuntimeError(f"{command} failed:\n{Path('kaldi.log').read_text()[-2000:]}")


def write(path: str, rows: Iterable[Iterable[object]]) -> None:
    write_text(path, "".join(" ".join(map(str, row)) + "\n" for row in rows))


class KaldiPipeline:
    """Making it writes the lexicon's tables and FST, so that is not timed."""

    def __init__(self, lexicon: Mapping[str, Sequence[Pronunciation]], topology: Topology) -> None:
        self.words = ["<eps>", *sorted(lexicon), "#0", "<s>", "</s>"]
        self.numbers = {word: number for number, word in enumerate(self.words)}
        phones = ["<eps>", "SIL", *(f"{p}_{at}" for p in topology.phones[1:] for at in PLACES)]
        entries = sorted(
            (placed(own.phones), word) for word, variants in lexicon.items() for own in variants
        )
        marked = [
            (word, [*sounds, f"#{number}"] if len(alike) > 1 else sounds)
            for sounds, group in groupby(entries, key=lambda entry: entry[0])
            for alike in [list(group)]
            for number, (_, word) in enumerate(alike, 1)
        ]
        marks = ["#0", *sorted({own[-1] for _, own in marked if own[-1][0] == "#"})]
        write("words.txt", zip(self.words, range(len(self.words)), strict=True))
        write("phones.txt", ((name, number) for number, name in enumerate([*phones, *marks])))
        write("marks.int", ([len(phones) + number] for number in range(len(marks))))
        write_lexicon("L", [(word, sounds) for sounds, word in entries], [])
        write_lexicon("L_marked", marked, [(1, 1, "#0", "#0")])
        write_phone_sets(phone_groups(topology.phones)[1:].tolist())

    def write_corpus(self, name: str, utterances: Sequence[Utterance]) -> None:
        """Each is in the file audio/ID.wav. A job has whole speakers."""
        speakers = sorted({own.speaker for own in utterances})
        for job in range(core_count()):
            mine = speakers[job :: core_count()]
            part = [own for own in utterances if own.speaker in mine]
            write(f"{name}.{job}.scp", ((own.id, f"audio/{own.id}.wav") for own in part))
            write(f"{name}.{job}.utt2spk", ((own.id, own.speaker) for own in part))
            write(
                f"{name}.{job}.spk2utt",
                ([speaker, *(u.id for u in part if u.speaker == speaker)] for speaker in mine),
            )
            write(
                f"{name}.{job}.text",
                ([own.id, *(self.numbers[w] for w in (own.text or "").split())] for own in part),
            )

    def features(self, name: str) -> None:
        own = f"{name}.JOB"
        run(
            "compute-mfcc-feats --use-energy=false --dither=0"  # dither would triple its time
            f" scp:{own}.scp ark,scp:{own}.raw,{own}.raws;"
            f"compute-cmvn-stats --spk2utt=ark:{own}.spk2utt scp:{own}.raws ark:{own}.cmvn;"
            f"apply-cmvn --utt2spk=ark:{own}.utt2spk ark:{own}.cmvn ark:{own}.raw ark:- |"
            f"add-deltas ark:- ark,scp:{own}.feats,{own}.index"
        )

    def train(self, stage: Stage, share: float, gaussians: int) -> None:
        """One stage, on a `share` of the utterances, from the last stage's model."""
        run(f"awk 'int(NR * {share}) > int((NR - 1) * {share})' train.JOB.index >used.JOB")
        run("awk 'NR == FNR {used[$1]; next} $1 in used' used.JOB train.JOB.text >said.JOB")
        compile_graphs = "compile-train-graphs tree model L.fst ark:said.JOB ark:graphs.JOB"
        align = f"gmm-align-compiled {SCALES} --beam=10 --retry-beam=40 model ark:graphs.JOB"
        align += " scp:used.JOB ark:ali.JOB"
        if stage.states:
            run(f"{compile_graphs}; {align}")
            self.grow_tree(stage.states)
            run(compile_graphs)
        else:
            start = "--shared-phones=sets.int --train-feats='ark:subset-feats scp:used.0 ark:-|'"
            run(f"gmm-init-mono {start} topo 39 model tree")
            run(f"{compile_graphs}; align-equal-compiled ark:graphs.JOB scp:used.JOB ark:ali.JOB")
        for step in plan([stage], [Path()]):
            if step.number and step.aligned_at == step.number:
                run(align)
            run("gmm-acc-stats-ali model scp:used.JOB ark:ali.JOB acc.JOB")
            wanted = gaussians * step.components // stage.mixtures
            run(f"gmm-est --mix-up={wanted} --power=0.25 model 'gmm-sum-accs - acc.*|' model")

    def grow_tree(self, leaves: int) -> None:
        run("acc-tree-stats --ci-phones=1 model scp:used.JOB ark:ali.JOB contexts.JOB")
        run(
            "sum-tree-stats contexts contexts.*; cluster-phones contexts sets.int questions.int;"
            "cat places.int >>questions.int; compile-questions topo questions.int questions;"
            f"build-tree --max-leaves={leaves} --cluster-thresh=0 contexts roots.int questions"
            " topo tree; mv model earlier; gmm-init-model tree contexts topo model"
        )
        run("convert-ali earlier model tree ark:ali.JOB ark:new.JOB; mv new.JOB ali.JOB")

    def graph(self, arpa: Path) -> None:
        optimise = "fstdeterminizestar --use-log=true"
        run(
            f"zcat -f '{arpa}' |"
            "arpa2fst --disambig-symbol=#0 --read-symbol-table=words.txt - G.fst;"
            f"fsttablecompose L_marked.fst G.fst | {optimise} | fstminimizeencoded |"
            "fstpushspecial | fstcomposecontext --read-disambig-syms=marks.int labels |"
            "fstarcsort >CLG.fst;"
            "make-h-transducer --disambig-syms-out=marks.tids labels tree model >H.fst;"
            f"fsttablecompose H.fst CLG.fst | {optimise} | fstrmsymbols marks.tids |"
            "fstrmepslocal | fstminimizeencoded | add-self-loops --self-loop-scale=0.1 model |"
            "fstconvert --fst_type=const >HCLG.fst"
        )

    def decode(self, name: str, lm_weight: float) -> None:
        self.features(name)
        run(
            f"gmm-latgen-faster {BEAMS} --allow-partial"
            f" --acoustic-scale={1 / lm_weight} model HCLG.fst ark:{name}.JOB.feats ark:lat.JOB"
            " ark,t:best.JOB"
        )

    def rescore(self, arpa: Path, lm_weight: float) -> None:
        as_numbers = (
            "awk 'NR == FNR {n[$1] = $2; next} /-grams:/ {order = substr($1, 2, 1); print; next}"
            " order && NF > 1 {for (i = 2; i <= order + 1; i++) {if (!($i in n)) next; $i = n[$i]}}"
            " {print}' words.txt -"
        )
        ends = f"--bos-symbol={self.numbers['<s>']} --eos-symbol={self.numbers['</s>']}"
        run(
            "fstproject --project_type=output G.fst | fstarcsort >old.fst &"
            f"zcat -f '{arpa}' | {as_numbers} | arpa-to-const-arpa {ends} - new.carpa; wait"
        )
        run(
            "lattice-lmrescore --lm-scale=-1 ark:lat.JOB old.fst ark:- |"
            "lattice-lmrescore-const-arpa ark:- new.carpa ark:- | tee rescored.JOB |"
            f"lattice-best-path --acoustic-scale={1 / lm_weight} ark:- ark,t:best.JOB"
        )

    def align(self, name: str) -> None:
        self.features(name)
        run(
            f"compile-train-graphs tree model L.fst ark:{name}.JOB.text ark:- |"
            f"gmm-align-compiled {SCALES} --beam=10 --retry-beam=40 model ark:-"
            f" ark:{name}.JOB.feats ark:- | ali-to-phones --ctm-output model ark:- ctm.JOB"
        )

    def best_words(self) -> dict[str, list[str]]:
        """Of the last decoding or rescoring."""
        rows = (
            row.split() for own in Path().glob("best.*") for row in own.read_text().splitlines()
        )
        return {name: [self.words[int(word)] for word in words] for name, *words in rows}


def placed(phones: Sequence[str]) -> list[str]:
    places = "S" if len(phones) == 1 else "B" + "I" * (len(phones) - 2) + "E"
    return [f"{phone}_{place}" for phone, place in zip(phones, places, strict=True)]


def write_lexicon(name: str, entries: Sequence[tuple[str, list[str]]], more: list[tuple]) -> None:
    """State 1 lies between words, and state 2 before a pause."""
    half, state = math.log(2), 3
    arcs: list[tuple] = [(0, target, "<eps>", "<eps>", half) for target in (1, 2)]
    arcs += [(2, 1, "SIL", "<eps>"), *more]
    for word, sounds in entries:
        source = 1
        for sound in sounds[:-1]:
            arcs.append((source, state, sound, word))
            source, state, word = state, state + 1, "<eps>"
        arcs += [(source, target, sounds[-1], word, half) for target in (1, 2)]
    write(f"{name}.txt", [*arcs, (1,)])
    tables = "--isymbols=phones.txt --osymbols=words.txt"
    run(f"fstcompile {tables} {name}.txt | fstarcsort --sort_type=olabel >{name}.fst")


def write_phone_sets(groups: list[int]) -> None:
    """Phones share a root where ours do. Phone 1 is silence; the others have a number a place."""
    numbered = [(group, 2 + len(PLACES) * index) for index, group in enumerate(groups)]
    sets = [[1]] + [
        [first + at for own, first in numbered if own == group for at in range(len(PLACES))]
        for group in sorted(set(groups))
    ]
    write("sets.int", sets)
    write("roots.int", (["shared", "split", *own] for own in sets))
    write("places.int", ([first + at for _, first in numbered] for at in range(len(PLACES))))
    states = (
        f"<State> {s} <PdfClass> {s} <Transition> {s} 0.75 <Transition> {s + 1} 0.25 </State>"
        for s in range(3)
    )
    phones = range(1, 2 + len(PLACES) * len(groups))
    entry = ["<ForPhones>", *phones, "</ForPhones>", *states, "<State> 3 </State>"]
    write("topo", [["<Topology> <TopologyEntry>", *entry, "</TopologyEntry> </Topology>"]])
