"""With `linking` and `code_cache`, the one place that talks to Numba's compiler and its cache."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable

from stockade.core.code_cache import CodeCache
from stockade.core.linking import RuleCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Counting references on tuples of arrays slows a step 5 to 15 times. `_nrt` is not public, so a test watches it.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

# Compiled code, and every constant that it reads, lives in these files.
_COMPILED = ("core/*.py", "sims/**/*.py", "solve/**/*.py", "learn/tabular.py")


def rule(function: Function) -> Function:
    """Mark scalar code that kernels inline. It cannot allocate, and its indices are not checked."""
    return register_jitable(forceinline=True, pipeline_class=RuleCompiler, **_OPTIONS)(function)


def subroutine(function: Function) -> Function:
    """A rule that is not forced inline, for one that is large and called from many places."""
    return register_jitable(pipeline_class=RuleCompiler, **_OPTIONS)(function)


def kernel(function: Function, name: str | None = None) -> Function:
    """Compile an entry point that releases the GIL and is cached on disk. Closures need a `name` each.

    Numba notices a change only in the kernel's own file. Its cache files are named after the function,
    so a digest of the sources in that name retires them when any rule changes.
    """
    function.__qualname__ = f"{name or function.__name__}_{_source_digest()}"
    compiled = numba.njit(function, nogil=True, **_OPTIONS)
    with contextlib.suppress(RuntimeError):  # No cache folder is writable.
        compiled._cache = CodeCache(function)
    return compiled


def bind(compiled: Any, *fixed: object, then: tuple[object, ...] = ()) -> Callable[..., Any]:
    """Fix a kernel's first arguments, and skip Numba's type dispatch, which costs more than a step.

    `then` holds examples of the remaining arguments. Later calls must pass the same types.
    """
    signature = tuple(numba.typeof(argument) for argument in (*fixed, *then))
    return functools.partial(compiled.compile(signature), *fixed)


@functools.cache
def _source_digest() -> str:
    package = Path(__file__).parent.parent
    digest = hashlib.sha256(f"bounds checks: {numba.config.BOUNDSCHECK}".encode())
    for pattern in _COMPILED:
        for source in sorted(package.glob(pattern)):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:12]
