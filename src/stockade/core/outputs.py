"""A folder of results, in which only Stockade's own, unedited files are ever replaced."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from stockade.core.errors import InputError
from stockade.core.files import as_bytes, make_folder, read_start, write_together

_LEDGER = ".stockade-digests"  # a line for each content written lately
_MOST_LINES = 1_000
_MOST_BYTES = 1 << 31

Folder = str | os.PathLike[str] | None  # where a job writes its files, if anywhere


class OutputFolder:
    """Making one checks the folder, so that a job fails before its work and not after it."""

    def __init__(self, folder: str | os.PathLike[str], names: Iterable[str], inputs: Iterable[object] = ()) -> None:
        self.folder = Path(folder)
        make_folder(self.folder)
        sources = [Path(each) for each in inputs if isinstance(each, str | os.PathLike) and os.path.isfile(each)]  # noqa: PTH113
        for path in (self.folder / name for name in names):
            if path.exists() and any(map(path.samefile, sources)):
                raise InputError("is an input, and would be replaced. Choose another folder.", file=str(path))
            self._require_own(path)

    def write(self, files: Mapping[str, str | bytes]) -> None:
        for name in files:
            self._require_own(self.folder / name)
        digests = [_digest(as_bytes(content)) for content in files.values()]
        ledger = b"\n".join(list(dict.fromkeys(digests + self._ledger()))[:_MOST_LINES])
        write_together({self.folder / name: content for name, content in {_LEDGER: ledger, **files}.items()})

    def _require_own(self, path: Path) -> None:
        if path.exists() and _digest(read_start(path, min(path.stat().st_size, _MOST_BYTES))) not in self._ledger():
            raise InputError(
                "was not written by Stockade, or has been edited. Move it, or choose another folder.", file=str(path)
            )

    def _ledger(self) -> list[bytes]:
        return read_start(path, 65 * _MOST_LINES).split() if (path := self.folder / _LEDGER).exists() else []


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
