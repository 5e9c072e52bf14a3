"""Fetching a pretrained model from the Hugging Face hub, once."""

import logging
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from asr.acoustic import checkpoint
from asr.acoustic.checkpoint import FILES
from asr.errors import InputError, first_line
from asr.files import PathLike

logger = logging.getLogger(__name__)
DEFAULT_MODEL = "nvidia/parakeet-ctc-0.6b"


def locate(name: PathLike, is_whole: Callable[[Path], bool] = checkpoint.is_whole) -> Path:
    """A name such as owner/model is the hub's, unless its first part is a folder here."""
    path = Path(name)
    on_hub = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", path.as_posix()) and not path.parent.exists()
    return (
        download(path.as_posix(), is_whole)
        if on_hub or (str(name) == DEFAULT_MODEL and not path.exists())
        else path
    )


def download(name: str, is_whole: Callable[[Path], bool]) -> Path:
    """A model that is in the hub's cache is used as it is, with no connection."""
    from huggingface_hub import snapshot_download

    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(name, allow_patterns=FILES, local_files_only=True))
        if is_whole(folder):
            return folder
    logger.info("Downloading %s from the Hugging Face hub, once", name)
    try:
        folder = Path(snapshot_download(name, allow_patterns=FILES))
    except Exception as error:  # the client passes on its HTTP library's errors
        raise InputError(
            f"{name}: no such folder, and the download from the Hugging Face hub failed "
            f"({first_line(error)}). Check the name and the connection, and run again to resume; "
            f"or fetch it elsewhere with `hf download {name} --local-dir DIR`, and give --model DIR"
        ) from None
    return folder
