#!/usr/bin/env bash
# The images' install steps. They go into the environment of the `python` on PATH, and run from
# the repository root. Each is a layer of its own, so a change to the code downloads no torch.
set -euo pipefail

usage() {
    echo "usage: docker/install.sh cpu|cuda STEP...    steps, in order: torch, k2 (cuda), asr" >&2
    exit 2
}

pip_install() {
    python -m pip install --no-cache-dir --constraint constraints.txt "$@"
}

install_torch() {
    # PyPI's torch is the CUDA build, of the same major version as the `cuda` extra.
    local index=${TORCH_INDEX-}
    [[ $target == cpu ]] && index=${TORCH_INDEX-https://download.pytorch.org/whl/cpu}
    pip_install ${index:+--index-url "$index"} torch torchaudio
}

install_k2() {
    # Only the full version will do: plain `k2` may be PyPI's, which wants torch 1.13, or the
    # makers' build for another torch.
    local index=${K2_INDEX:-https://k2-fsa.github.io/k2/cuda.html} version
    pip_install numpy packaging
    version=$(python docker/k2_wheel.py "$index")
    pip_install --find-links "$index" "k2==$version"
    python - <<'PYTHON'
try:
    import k2
except ImportError as error:
    # The driver's library is mounted into a running container, never into a build.
    if "libcuda.so" not in str(error):
        raise
    print("k2 is installed, but cannot be imported without an NVIDIA driver")
else:
    if not k2.with_cuda:
        raise SystemExit("this k2 was built without CUDA")
PYTHON
}

install_asr() {
    if [[ $target == cuda ]]; then
        pip_install ".[cuda]"
        python -c "import numba.cuda"
    else
        pip_install .
    fi
    python -m pip check
    python -c "import av, kaldifst, lhotse, numba, onnxruntime, soxr, submitit, torchaudio"
    asr --help >/dev/null
}

[[ $# -ge 2 && $1 =~ ^(cpu|cuda)$ ]] || usage
target=$1
shift
for step in "$@"; do
    [[ $step =~ ^(torch|asr)$ || $target/$step == cuda/k2 ]] || usage
done
for step in "$@"; do
    "install_$step"
done
