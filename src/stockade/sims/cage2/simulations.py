"""The challenge, set up for an attacker and a length."""

from stockade.core.batch import NO_STEP_LIMIT, Batch, Simulation, fingerprint
from stockade.core.errors import one_of, whole_number
from stockade.sims.cage2 import tables as t
from stockade.sims.cage2.attackers import ATTACKERS, B_LINE, MEANDER, first_worlds
from stockade.sims.cage2.rules import RULES, Tables, new_state

MIXED = "mixed"  # B_line or Meander, drawn for each episode
LENGTHS = (30, 50, 100)  # of the episodes that the challenge scores


def cage2_simulation(red: str = MIXED, steps: int = LENGTHS[-1]) -> Simulation:
    attacker = one_of("attacker", red, (*ATTACKERS, MIXED))
    tables = Tables(first_worlds()[[B_LINE, MEANDER] if red == MIXED else [attacker]])
    return Simulation(
        rules=RULES,
        tables=tables,
        new_state=new_state,
        agents=1,
        actions=t.ACTIONS,
        obs_shape=(t.OBS_SIZE,),
        step_limit=whole_number("steps", steps, 1, NO_STEP_LIMIT - 1),
        fingerprint=fingerprint(RULES.name, tables),
    )


def cage2_batch(size: int = 1, *, red: str = MIXED, steps: int = LENGTHS[-1], threads: int = 1) -> Batch:
    """Environments of `stockade/Cage2-v0`, with no adapter in between."""
    return Batch(cage2_simulation(red, steps), size, threads=threads)
