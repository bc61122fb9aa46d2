"""Threads that share a step without returning to Python.

Waking a thread costs as much as stepping a thousand environments, so helpers wait a moment for the next step inside
compiled code. The leader takes any share that no helper has claimed, and so never waits for one that is asleep.
"""

import platform
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from stockade.core.compile import rule

Board = NDArray[np.int64]
"""A row for each share, and a last row for the order. Rows are a pair of cache lines apart."""

FIRST, LAST, _CLAIMED, _DONE = range(4)  # of a share; the last two are tickets
_TICKET, _MODE = range(2)  # of the order
LEADER = 0
_PATIENCE = 10_000  # spins, or a few hundred microseconds
_HAS_PAUSE = platform.machine().lower() in ("x86_64", "amd64")


def new_board(shares: list[tuple[int, int]]) -> Board:
    board = np.zeros((len(shares) + 1, 16), np.int64)
    board[:-1, [FIRST, LAST]] = shares
    return board


def as_team(advance: Callable[..., None]) -> Callable[..., None]:
    """Turns a rule that takes (tables, state, buffers, step limit, first, last, mode) into one member's work."""

    def work(tables: Any, state: Any, io: Any, step_limit: int, board: Board, member: int, mode: int) -> None:
        order, share, idle = board[len(board) - 1], member, 0
        if member == LEADER:
            order[_MODE] = mode
            _replace(order, _TICKET, order[_TICKET], order[_TICKET] + 1)
        while share < len(board) - 1 and idle < _PATIENCE:
            row, ticket = board[share], _load(order, _TICKET)
            if _load(row, _CLAIMED) < ticket and _replace(row, _CLAIMED, ticket - 1, ticket):
                advance(tables, state, io, step_limit, row[FIRST], row[LAST], order[_MODE])
                _replace(row, _DONE, ticket - 1, ticket)
                idle = 0
            share += member == LEADER
            idle += member != LEADER
            _spin()
        if member == LEADER:
            _await_shares(board, order[_TICKET])

    return work


@rule
def _await_shares(board: Board, ticket: int) -> None:
    for share in range(len(board) - 1):
        while _load(board[share], _DONE) < ticket:
            _spin()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])


@intrinsic  # type: ignore[untyped-decorator]
def _load(typing_context: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, arguments), "acquire", 8, typ=ir.IntType(64))

    return types.int64(row, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def _replace(typing_context: Any, row: Any, column: Any, old: Any, new: Any) -> Any:
    """Compare and swap, and return whether it swapped."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        swap = builder.cmpxchg(_address(context, builder, signature, arguments), *arguments[2:], "seq_cst", "seq_cst")
        return builder.extract_value(swap, 1)

    return types.boolean(row, types.int64, types.int64, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def _spin(typing_context: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if _HAS_PAUSE:
            kind = ir.FunctionType(ir.VoidType(), [])
            builder.call(builder.module.declare_intrinsic("llvm.x86.sse2.pause", fnty=kind), [])
        return context.get_dummy_value()

    return types.none(), emit
