"""An exact equilibrium from the sequence form's linear program."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from stockade.core.errors import InputError
from stockade.solve.games.sequence_form import Pair, SequenceForm, Side

MAX_SEQUENCES = 100_000


def solve_program(game: SequenceForm) -> Pair | None:
    """Both behaviours, or None if the solver fails.

    The unknowns are the first player's plan, and what the second concedes at the root and at each of its information
    sets. The second's plan is in the duals.
    """
    if sum(game.sizes) > MAX_SEQUENCES:
        raise InputError(
            f"The game is too large for the linear program: it has {sum(game.sizes):,} sequences, "
            f"and the limit is {MAX_SEQUENCES:,}. Use the method dcfr."
        )
    own, other = map(_flow, game.sides)
    sequences, concessions = game.sizes[0], other.shape[0]
    payoffs = game.matrix / (np.abs(game.matrix.data).max(initial=0.0) or 1.0)
    found = linprog(
        -np.eye(1, sequences + concessions, sequences)[0],
        sparse.hstack([-payoffs.T, other.T]),
        np.zeros(game.sizes[1]),
        sparse.hstack([own, sparse.csr_array((own.shape[0], concessions))]),
        np.eye(1, own.shape[0])[0],
        [(0, None)] * sequences + [(None, None)] * concessions,
    )
    return game.behaviours((found.x[:sequences].copy(), -found.ineqlin.marginals)) if found.success else None


def _flow(side: Side) -> sparse.csr_array:
    """Times a plan, it gives 1 for the root, and 0 for each information set: its sequences less their parent."""
    sets, sequences = np.arange(1, len(side.first)), int(side.first[-1])
    rows = np.concatenate([[0], np.repeat(sets, np.diff(side.first)), sets])
    columns = np.concatenate([np.arange(sequences), side.parent])
    signs = np.concatenate([np.ones(sequences), -np.ones(len(sets))])
    return sparse.csr_array((signs, (rows, columns)), (len(side.first), sequences))
