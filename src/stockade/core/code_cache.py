"""Compiled code on disk. Part of `compile`, and like it tied to Numba's internals.

Numba numbers a kernel's files in an index, so two processes that save different signatures at once can each be served
the other's code. It also stops at a full disk or a damaged file. Here each entry is one file, named after its key.
"""

import contextlib
import hashlib
import pickle
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile


class _KeyedFiles(IndexDataCacheFile):  # type: ignore[misc]
    def load(self, key: Any) -> Any:
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            stored_key, code = self._load_data(self._name(key))
            return code if stored_key == key else None
        return None

    def save(self, key: Any, code: Any) -> None:
        self._save_data(self._name(key), (key, code))

    def _name(self, key: Any) -> str:
        digest = hashlib.sha256(repr((key, self._source_stamp, numba.__version__)).encode())
        return self._data_name(int(digest.hexdigest()[:12], 16))


class CodeCache(FunctionCache):  # type: ignore[misc]
    """Making one raises RuntimeError if no folder is writable."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _KeyedFiles(self.cache_path, self._impl.filename_base, self._impl.locator.get_source_stamp())

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)
