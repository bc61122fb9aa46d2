"""Learning the weights of Recovery's size-free policy, by the cross-entropy method on common random numbers."""

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import usable_cores
from stockade.core.progress import Progress
from stockade.core.streams import derive_seed
from stockade.learn.evolution import evolve
from stockade.sims.recovery import policies as p
from stockade.sims.recovery import tables as t
from stockade.sims.recovery.simulations import Recovery, play

# The search starts near the rule `risk-per-hour`, with a little weight on isolating. It works on logarithms.
_START = (
    p.RULES["risk-per-hour"]["weights"][0]
    + p.policy(
        {
            t.FIX: {p.CONSTANT: 0.03},
            t.PATCH: {p.VALUE: 0.02, p.CONSTANT: 0.003},
            t.ISOLATE: {p.RESTORES: 0.3, p.SECURES: 0.02, p.CONTAINS: 0.1, p.OPEN: 0.02, p.WOULD_EXPOSE: 0.01},
            t.RECONNECT: {p.SECURES: 1, p.OPEN: 0.3, p.WOULD_EXPOSE: 0.1, p.CONSTANT: 0.01},
        }
    )["weights"][0]
)
_TUNED = _START > 0


def learn_scorer(
    simulation: Recovery, generations: int, episodes: int, seed: int, progress: Progress
) -> NDArray[np.void]:
    """Each generation meets new episodes, and all of its members meet the same ones."""

    def risks(members: NDArray[np.float64], generation: int) -> NDArray[np.float64]:
        progress("Learning a repair policy", generation, generations)
        luck = derive_seed(seed, f"generation {generation}")
        clocks = play(simulation, _scorers(members), episodes, luck, usable_cores())
        return clocks["risk"].reshape(len(members), -1).sum(axis=1)

    centre = np.log([*_START[_TUNED], 1e-3, 0.3])  # then the reserve, and its fall
    spread = np.array([*[1.2] * _TUNED.sum(), 1.5, 0.5])
    return _scorers(
        evolve(risks, centre, spread, generations, np.random.default_rng(derive_seed(seed, "weights")))[None]
    )


def _scorers(logarithms: NDArray[np.float64]) -> NDArray[np.void]:
    scorers, values = np.zeros(len(logarithms), p.POLICY), np.exp(np.clip(logarithms, -20, 20))
    scorers["weights"][:, _TUNED], scorers["looks_ahead"], scorers["per_hour"] = values[:, :-2], True, True
    scorers["reserve"], scorers["crowd"] = values[:, -2], np.minimum(values[:, -1], 1)
    return scorers
