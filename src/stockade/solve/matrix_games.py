"""Zero-sum games in a matrix, and growing one by oracles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.optimize import linprog

Row = TypeVar("Row")
Column = TypeVar("Column")
Shares = NDArray[np.float64]


class Equilibrium(NamedTuple):
    value: float
    rows: Shares
    columns: Shares


def solve_matrix(losses: ArrayLike, owners: ArrayLike | None = None) -> Equilibrium:
    """The row player pays. One linear program gives its mixture, and the duals give the other's.

    With `owners`, a number for each column, it pays several opponents, who each mix their own columns.
    """
    matrix = np.asarray(losses, np.float64)
    (rows, columns), low, scale = matrix.shape, matrix.min(), np.ptp(matrix) or 1.0
    owner = np.unique(np.zeros(columns) if owners is None else owners, return_inverse=True)[1]
    owns = sparse.csr_array((np.ones(columns), (np.arange(columns), owner)))
    payments = np.ones(owns.shape[1])
    found = linprog(
        np.append(np.zeros(rows), payments),
        sparse.hstack([(matrix.T - low) / scale, -owns]),
        np.zeros(columns),
        [np.append(np.ones(rows), 0 * payments)],
        [1],
        [(0, None)] * rows + [(None, None)] * len(payments),
    )
    mixtures = _shares(found.x[:rows], np.zeros(rows, np.int64)), _shares(-found.ineqlin.marginals, owner)
    return Equilibrium(float(low * len(payments) + scale * found.fun), *mixtures)


def _shares(weights: Shares, owner: NDArray[np.int64]) -> Shares:
    kept = np.where(weights > 1e-9, weights, 0.0)
    return kept / np.bincount(owner, kept)[owner]


@dataclass
class Populations(Generic[Row, Column]):
    """Policy-space response oracles (Lanctot et al., 2017). With exact oracles it is the double oracle."""

    rows: list[Row]
    columns: list[Column]
    loss: Callable[[Row, Column], float]

    def __post_init__(self) -> None:
        self._losses: dict[tuple[int, int], float] = {}

    def matrix(self) -> NDArray[np.float64]:
        for cell in np.ndindex(shape := (len(self.rows), len(self.columns))):
            if cell not in self._losses:
                self._losses[cell[0], cell[1]] = self.loss(self.rows[cell[0]], self.columns[cell[1]])
        return np.array([self._losses[row, column] for row, column in np.ndindex(shape)]).reshape(shape)

    def mixtures(self, *, self_play: bool = False) -> tuple[Shares, Shares]:
        """The equilibrium, or in self-play the newest of each side."""
        if self_play:
            return np.eye(len(self.rows))[-1], np.eye(len(self.columns))[-1]
        return solve_matrix(self.matrix())[1:]

    def grow(
        self,
        row_oracle: Callable[[Sequence[Column], Shares], Row],
        column_oracle: Callable[[Sequence[Row], Shares], Column],
        *,
        self_play: bool = False,
    ) -> None:
        """Each side in turn adds its answer to the other's mixture."""
        self.columns.append(column_oracle(self.rows, self.mixtures(self_play=self_play)[0]))
        self.rows.append(row_oracle(self.columns, self.mixtures(self_play=self_play)[1]))
