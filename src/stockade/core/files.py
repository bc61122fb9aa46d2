"""Reading with a size limit, and writing that never leaves half a file."""

import os
import secrets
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
    """Replace `path` in one step, so that a crash or a full disk leaves the old file whole."""
    make_folder(path.parent)
    draft = path.parent / f".{secrets.token_hex(6)}.part"
    try:
        with draft.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}.", file=str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def write_new(path: Path, text: str, force: bool) -> None:
    """Only with `force` is a file of other content replaced."""
    content = text.encode()
    if not force and path.exists() and read_start(path, len(content) + 1) not in (content, b""):
        raise InputError("exists already. Choose another name, or add --force to replace it.", file=str(path))
    write_atomically(path, content)
