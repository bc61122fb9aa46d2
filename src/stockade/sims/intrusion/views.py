"""What a learner is shown of an intrusion, and what it is paid. Training and play use the same views."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import Batch
from stockade.sims.intrusion import rules
from stockade.sims.intrusion import state as s
from stockade.sims.intrusion import tables as t
from stockade.sims.intrusion.briefing import Briefing

_KNOWN = t.KNOWS_SERVICES | t.KNOWS_OS | t.KNOWS_PROCESSES
_CODES = np.arange(2 * t.SWEPT)[:, None]
_BITS = (_CODES ^ t.HIDDEN) & np.array([t.HIDDEN, t.USER, t.ROOT, t.SWEPT, t.KNOWS_SERVICES]) != 0


def squash(obs: NDArray[Any]) -> NDArray[np.float32]:
    """Values of 100 beside flags of 1 would swamp a network."""
    return np.clip(obs, -2, 2)


def facts_view(briefing: Briefing, facts: NDArray[Any], obs: NDArray[Any], mask: NDArray[np.bool_]) -> NDArray[Any]:
    """Five facts a host, which on one known network are all that matters. On a pool, the mask and observation too."""
    bits = _BITS.take(facts & (len(_BITS) - 1), axis=0).reshape(len(facts), -1)
    return np.hstack([bits, mask, squash(obs)], dtype=np.float32) if briefing.varied else bits


class Incentives(NamedTuple):
    prize: float = 1.0  # the weight of hosts' values against costs
    shaping: float = 0.0  # the potential of each site and credential held
    curiosity: float = 0.0  # the bonus for each host found and each kind of thing learned about one
    loot: float = 0.0  # the bonus for each host that a stolen credential opens as root, unless it can be phished
    discount: float = 1.0


def standing(batch: Batch, incentives: Incentives) -> NDArray[np.float64]:
    """Each environment's potential and knowledge, weighted, of shape (2, E)."""
    measures = np.zeros((2, batch.size))
    if incentives.shaping:
        gains = np.bitwise_count(batch.state.held[:, 0] & (s.SITE_HELD | s.KEY_HELD)).sum(axis=1)
        measures[0] = incentives.shaping * gains * ~batch.buffers.terminated
    if incentives.curiosity:
        facts = batch.state.hosts["facts"][:, 0]
        measures[1] = incentives.curiosity * np.bitwise_count((facts ^ t.HIDDEN) & (t.HIDDEN | _KNOWN)).sum(axis=1)
    if incentives.loot:
        opened = batch.state.hosts["facts"][:, 0] & t.NO_ROOT_KEY == 0
        servers = ~batch.simulation.tables.hosts["staffed"][batch.state.episodes["network"]]
        measures[1] += incentives.loot * (opened & servers).sum(axis=1)
    return measures


def shaped_reward(batch: Batch, incentives: Incentives, before: NDArray[Any], after: NDArray[Any]) -> NDArray[Any]:
    """Shaping by a potential that is zero at termination changes no optimum (Ng, Harada and Russell, 1999)."""
    reward = batch.buffers.rewards[:, 0] + (incentives.prize - 1) * np.maximum(
        batch.buffers.parts[:, 0, rules.VALUE], 0
    )
    return reward + incentives.discount * after[0] - before[0] + after[1] - before[1]
