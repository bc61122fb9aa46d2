"""Compiling a rule only for linking. Part of `compile`, and like it tied to Numba's internals.

Numba would optimise each rule together with all that it calls, and make machine code of it that nothing runs. Leaving
both to the kernel saves 40% of a first run. If Numba renames these hooks, they are not called and it is only slower.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _WithoutEngine:
    """Numba would write a pointer into the rule's machine code. It is only for Python objects, which rules lack."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _LinkOnly(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    @property
    def codegen(self) -> Any:
        return _WithoutEngine(self._codegen)


class RuleCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkOnly(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
