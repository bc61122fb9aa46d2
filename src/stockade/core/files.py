"""Reading with a size limit, and writing that never leaves half a file."""

import contextlib
import os
import secrets
from collections.abc import Mapping
from pathlib import Path

from stockade.core.errors import InputError


def read_start(path: Path, size: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}.", file=str(path)) from None


def read_limited(path: Path, limit: int) -> bytes:
    content = read_start(path, limit + 1)
    if len(content) > limit:
        raise InputError(f"is larger than the limit of {limit >> 20} MB. Is it the right file?", file=str(path))
    return content


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot be used as a folder: {error.strerror}.", file=str(path)) from None


def write_atomically(path: Path, content: str | bytes) -> None:
    write_together({path: content})


def write_together(files: Mapping[Path, str | bytes]) -> None:
    """Each file is replaced in one step, in order, and none until all are on disk. So a full disk changes nothing."""
    drafts = {path: path.parent / f".{secrets.token_hex(6)}.part" for path in files}
    try:
        for path, content in files.items():
            make_folder(path.parent)
            with drafts[path].open("xb") as file:
                file.write(as_bytes(content))
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}.", file=str(path)) from None
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink()


def as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def write_new(path: Path, text: str, force: bool) -> None:
    """Only with `force` is a file of other content replaced."""
    content = text.encode()
    if not force and path.exists() and read_start(path, len(content) + 1) not in (content, b""):
        raise InputError("exists already. Choose another name, or add --force to replace it.", file=str(path))
    write_atomically(path, content)
