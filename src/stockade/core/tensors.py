"""Arrays with a JSON header, in safetensors files that show when they are damaged."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from stockade.core.documents import to_json
from stockade.core.errors import InputError
from stockade.core.files import write_atomically
from stockade.core.protocols import Arrays


def save_tensors(path: Path, arrays: Arrays, header: dict[str, Any]) -> None:
    write_atomically(path, tensor_bytes(arrays, header))


def tensor_bytes(arrays: Arrays, header: dict[str, Any]) -> bytes:
    arrays, text = {name: np.asarray(array, order="C") for name, array in arrays.items()}, to_json(header)
    # One entry, because safetensors writes several in no fixed order.
    return safetensors.numpy.save(arrays, {"stockade": f"{_checksum(arrays, text)} {text}"})


def load_tensors(path: Path) -> tuple[Arrays, dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            checksum, _, text = (file.metadata() or {}).get("stockade", "").partition(" ")
            arrays = {name: file.get_tensor(name) for name in file.keys()} if text else {}  # noqa: SIM118
    except (OSError, safetensors.SafetensorError, TypeError) as error:
        raise InputError(f"is damaged or cannot be read ({error}).", file=str(path)) from None
    if checksum != _checksum(arrays, text):
        raise InputError("is damaged, or was not written by Stockade: its checksum does not match.", file=str(path))
    return arrays, json.loads(text)


def _checksum(arrays: Arrays, text: str) -> str:
    total = zlib.crc32(text.encode())
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(
            array.reshape(-1).view(np.uint8).data, zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), total)
        )
    return f"{total:08x}"
