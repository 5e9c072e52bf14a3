"""What is slow to make and can be made again: quantised encoders, and graphs."""

from collections.abc import Callable
from pathlib import Path

from asr.errors import InputError
from asr.files import cache_folder, digest, remove_temporaries, replacing


def cached(kind: str, inputs: object, make: Callable[[Path], None]) -> Path:
    """The folder that `make` writes for these inputs. One process makes it, whole."""
    home = cache_folder() / f"{kind}-{digest(inputs)}"
    if not (folder := home / kind).is_dir():
        from filelock import FileLock

        try:
            home.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"{home.parent}: cannot keep the {kind} there ({error.strerror}); set "
                "XDG_CACHE_HOME to a folder that can be written, and HF_HOME to keep the downloads"
            ) from None
        with FileLock(home / "lock"):
            if not folder.is_dir():
                remove_temporaries(home)
                with replacing(folder) as temporary:
                    make(temporary)
    return folder
