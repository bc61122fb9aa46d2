"""The challenge, set up for a length."""

from dataclasses import dataclass

import numpy as np

from stockade.core.batch import Batch, Simulation, fingerprint
from stockade.core.errors import flag, whole_number
from stockade.sims.cage4 import tables as t
from stockade.sims.cage4.rules import RULES
from stockade.sims.cage4.state import Tables, new_state


@dataclass(frozen=True, eq=False)
class Cage4(Simulation):
    steps: int


def cage4_simulation(steps: int = t.STEPS, scored: bool = False) -> Cage4:
    """As in CybORG, an episode ends one step short of `steps`. With `scored` it ends where the official score does."""
    steps = whole_number("steps", steps, t.PHASES, 100_000)
    lengths = [len(phase) for phase in np.array_split(np.arange(steps), t.PHASES)]
    step_limit = steps - 1 - flag("scored", scored)
    tables = Tables(np.cumsum(lengths), np.array([step_limit - 1]))
    return Cage4(
        rules=RULES,
        tables=tables,
        new_state=new_state,
        agents=t.DEFENDERS,
        actions=t.ACTIONS,
        obs_shape=(t.OBS_SIZE,),
        step_limit=step_limit,
        fingerprint=fingerprint(RULES.name, tables),
        steps=steps,
    )


def cage4_batch(size: int = 1, *, steps: int = t.STEPS, scored: bool = False, threads: int = 1) -> Batch:
    """Environments of `cage4`, with no adapter in between. Observations and masks are padded to the largest."""
    return Batch(cage4_simulation(steps, scored), size, threads=threads)
