"""What is still wrong when a contest ends. Recovery starts from there."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import Batch
from stockade.experiments.defenders import Defender
from stockade.experiments.matches import damage, play
from stockade.network.incident import CONDITIONS, Incident
from stockade.sims.contest import picture as p
from stockade.sims.contest import tables as t
from stockade.sims.contest.scripts import SCRIPTS, repertoire_named
from stockade.sims.contest.simulations import Contest

EPISODES = 3  # against each script


@dataclass(frozen=True)
class Leftover:
    attacker: str
    damage: float  # in its episode
    compromised: list[str]  # still held, whether or not the defender knows
    down: list[str]  # being reimaged
    isolated: list[str]
    vulnerable: list[str]  # entered through a weakness that can be patched, and has not been

    def incident(self) -> Incident:
        description = f"What the learned defender left after an episode against the {self.attacker} attacker."
        faults = {name: getattr(self, name) for name in CONDITIONS}
        return Incident.model_validate({"description": description, **faults})


def leftovers(contest: Contest, hosts: list[str], defender: Defender, seed: int) -> list[Leftover]:
    """Of the episodes that leave a fault, the most damaging first."""
    ended: list[Batch] = []

    def watch(batch: Batch) -> None:
        ended.extend([batch] * bool(batch.buffers.truncated[0]))

    damages = damage(play(contest, defender, repertoire_named("scripted"), EPISODES, seed, watch)).ravel().tolist()
    faults = [_faults(contest, batch, env) for batch in ended for env in range(batch.size)]
    found = [
        Leftover(name, harm, *([hosts[host] for host in np.flatnonzero(each)] for each in flags))
        for name, harm, flags in zip(np.repeat(list(SCRIPTS), EPISODES).tolist(), damages, faults, strict=True)
        if np.any(flags)
    ]
    return sorted(found, key=lambda each: -each.damage)


def _faults(contest: Contest, batch: Batch, env: int) -> list[NDArray[np.bool_]]:
    state, ways = batch.state, contest.tables.grounds.ways[0]
    grips, held = state.grips[env, 0], state.facts["access"][env] > 0
    entered = grips["way"][held | (grips["burnt"] > 0)]
    unpatched = entered[(ways["patch_ticks"][entered] > 0) & ~state.patched[env, entered]]
    isolated = batch.buffers.obs[env].reshape(-1, p.WIDTH)[1:, p.ISOLATED] > 0
    down = (state.notes["job"][env] == t.REIMAGE) & ~held
    return [held, down, isolated, np.isin(np.arange(len(held)), ways["host"][unpatched])]
