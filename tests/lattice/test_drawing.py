import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from awkward import WORDS, awkward_lattice

from asr.lattice.drawing import to_dot
from asr.lattice.lattice import ARC, PAUSE, Lattice


def test_each_word_within_the_beam_is_drawn_once_with_its_whole_posterior():
    shares = [(0, 0.3), (1, 0.35), (1, 0.25), (2, 0.1)]
    words = [(0, 1, word, 0, -np.log(share), 0, 0) for word, share in shares]
    arcs = np.array([*words, (1, 2, PAUSE, 0, 0, 0, 0)], ARC)
    text = to_dot(Lattice(arcs, np.array([0, 25, 25]), ["no", "go", "so"], 0.01), beam=1)
    drawn = re.findall(r'0 -> 1 \[label="(\w+)\\n([\d.]+)"(, penwidth)?', text)
    assert drawn == [("no", "0.30", ""), ("go", "0.60", ", penwidth")]
    assert '1 [label="0.25"]' in text
    assert r"no\n0.30" in to_dot(Lattice(arcs, np.zeros(3, int), ["no", "go", "so"], 0.01))


def test_markup_in_a_title_stays_text():
    assert r'label="&lt;b&gt;\\N&quot;]&amp;"]' in to_dot(awkward_lattice(0), title='<b>\\N"]&')


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_shows_every_word_as_it_is_written():
    text = to_dot(awkward_lattice(0), np.inf, '"} \\', spell=lambda units: ("joe", False), n=1000)
    svg = subprocess.run(["dot", "-Tsvg"], input=text.encode(), capture_output=True, check=True)
    shown = {node.text for node in ElementTree.fromstring(svg.stdout).iterfind(".//{*}text")}
    assert shown >= {"<oov>", "joe", *WORDS[3:], '"} \\'}
