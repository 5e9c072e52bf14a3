"""Runs in a process of its own: prints the kernel's PTX for the arguments that the engine passes.

usage: compiled.py MAJOR MINOR
"""

import sys
import tempfile
from types import SimpleNamespace
from unittest import mock

from exhaustive import as_graph, random_network, random_scores
from numba import cuda
from numba.cuda import dispatcher
from numba.cuda.typing.typeof import Purpose, typeof

from asr.graph.decoding import DecodingGraph
from asr.search import SearchOptions, cuda_lanes
from asr.search import cuda as launcher


def launch_arguments():
    """What `CudaEngine` hands to the kernel, with host memory in place of the device's."""
    launch = mock.MagicMock()
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(launcher, "cuda", mock.MagicMock()),
        mock.patch.multiple(cuda_lanes, launch=launch, SIMULATED=True),
    ):
        as_graph(random_network(0, True)).save(folder)
        engine = launcher.CudaEngine(DecodingGraph.load(folder), SearchOptions(), "cpu")
        engine.search([random_scores(0, 3), random_scores(1, 4)])
    return launch.__getitem__.return_value.call_args.args


if __name__ == "__main__":
    capability = (int(sys.argv[1]), int(sys.argv[2]))
    signature = tuple(typeof(value, Purpose.argument) for value in launch_arguments())
    # Nested device functions ask the current device what to compile for.
    device = SimpleNamespace(compute_capability=capability)
    with mock.patch.object(dispatcher, "get_current_device", lambda: device):
        print(cuda.compile_ptx(cuda_lanes.search_batch, signature, cc=capability)[0])
