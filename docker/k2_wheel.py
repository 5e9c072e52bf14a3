"""Print the newest k2 version on an index page that fits this Python, torch and CUDA.

k2 links against one release of torch and says which in its local version, as in
`+cuda13.0.torch2.11.0`. pip cannot select on that part alone.
"""

import re
import sys
from urllib.parse import unquote
from urllib.request import urlopen

import torch
from packaging.tags import sys_tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version


def fitting_versions(page: str, build: str) -> list[Version]:
    """The versions of the page's wheels that carry `build` and install on this interpreter."""
    supported = set(sys_tags())
    versions = []
    for name in re.findall(r"k2-[\w.+-]+\.whl", unquote(page)):
        try:
            _, version, _, tags = parse_wheel_filename(name)
        except InvalidWheelFilename:
            continue
        if version.local == build and tags & supported:
            versions.append(version)
    return versions


def main(index: str) -> None:
    if torch.version.cuda is None:
        sys.exit(f"torch {torch.__version__} is not a CUDA build")
    build = f"cuda{torch.version.cuda}.torch{Version(torch.__version__).public}"
    try:
        with urlopen(index, timeout=60) as response:
            page = response.read().decode()
    except (OSError, ValueError) as error:
        sys.exit(f"{index}: {error}")
    versions = fitting_versions(page, build)
    if not versions:
        sys.exit(f"{index} has no k2 wheel for {build} on {next(sys_tags())}")
    print(max(versions))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: k2_wheel.py INDEX_URL")
    main(sys.argv[1])
