"""What is slow to make and can be made again: quantised encoders, and graphs."""

from collections.abc import Callable
from pathlib import Path

from asr.errors import InputError
from asr.files import digest, read_json
from asr.saving import cache_folder, remove, remove_temporaries, replacing, write_json
from asr.store import sizes_in


def cached(kind: str, inputs: object, make: Callable[[Path], None]) -> Path:
    """The folder that `make` writes for these inputs.

    One process makes it, whole, and makes it again if a file of it is lost or cut short.
    """
    home = cache_folder() / f"{kind}-{digest(inputs)}"
    folder, record = home / kind, home / "sizes.json"

    def is_whole() -> bool:
        """An entry from before sizes were recorded is taken on trust."""
        try:
            return folder.is_dir() and (
                not record.exists() or read_json(record) == sizes_in(folder)
            )
        except (InputError, FileNotFoundError):  # the latter while another process mends it
            return False

    if not is_whole():
        from filelock import FileLock

        try:
            home.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"{home.parent}: cannot keep the {kind} there ({error.strerror}); set "
                "XDG_CACHE_HOME to a folder that can be written, and HF_HOME to keep the downloads"
            ) from None
        with FileLock(home / "lock"):
            if not is_whole():
                remove(folder)
                remove_temporaries(home)
                with replacing(folder) as temporary:
                    make(temporary)
                    write_json(record, sizes_in(temporary))
    return folder
