"""A belief as a defender's policy reads it, with four choices for each host in place of the 145 actions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import kernel, rule
from stockade.core.loops import fill, select, signed
from stockade.sims.cage2 import tables as t
from stockade.sims.cage2 import world as w
from stockade.sims.cage2.attackers import ATTACKERS, B_LINE, STAGES, first_worlds, intend
from stockade.sims.cage2.belief import Belief, begin, new_belief, update
from stockade.sims.cage2.simulations import LENGTHS

# Blocks of a number for each host. All but the last are chances.
(
    REMOVABLE,
    LASTING,  # a session that Remove cannot end, and that is not yet root
    ROOT,
    MALWARE,
    KNOWN,
    SCANNED,  # for good, so that a new decoy comes too late
    EXPLOITED,
    ESCALATED,
    NEXT_SCAN,
    NEXT_EXPLOIT,
    NEXT_ESCALATE,
    EXPOSURE,  # that an exploit would work, from the ports that the attacker has seen or would see
    DECOYS,
    ATTACKER,
) = range(0, 14 * t.HOSTS, t.HOSTS)
STAGE = ATTACKER + len(ATTACKERS)
SERVICE = STAGE + STAGES
TIME_LEFT = SERVICE + 3
FEATURES = TIME_LEFT + len(LENGTHS)

ANALYSE, REMOVE, RESTORE, DECOY, SLEEP = range(0, 5 * t.HOSTS, t.HOSTS)
CHOICES = SLEEP + 1

_ODDS = np.array(
    [
        [
            sum(w.exploit_chance(offered, each) for each in range(t.EXPLOITS) if gains[each] >= t.USER)
            for offered in range(1 << t.EXPLOITS)
        ]
        for gains in t.GAIN.tolist()
    ],
    np.float32,
)
_DECOY_ORDER = np.argsort(-t.DECOY_OPENS, kind="stable")  # first the one whose exploit the attacker prefers
_DECOYED = t.USERS | t.ENTERPRISE | 1 << t.SERVER  # The rest cannot be taken, or are found only from the server.
_SURE = 1 - 1e-6


class Watch:
    """The memory of some defenders. Call `look` for each observation, and `play` once after it."""

    def __init__(self, size: int) -> None:
        self.belief, self.starts = new_belief(size), first_worlds()
        self.played, self.meanings = np.zeros(size, np.int64), np.zeros((size, CHOICES), np.int64)

    def look(self, obs: NDArray[np.float32], steps: NDArray[np.int64]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """The features, and which choices can make a difference. `steps` counts those of each episode so far."""
        features, mask = np.zeros((len(obs), FEATURES), np.float32), np.zeros((len(obs), CHOICES), np.bool_)
        _look(self.belief, self.starts, self.played, obs, steps, features, mask, self.meanings)
        return features, mask

    def play(self, choices: NDArray[Any]) -> NDArray[np.int64]:
        """The challenge's actions for these choices."""
        self.played[:] = self.meanings[np.arange(len(choices)), choices]
        return self.played


@kernel
def _look(
    beliefs: Belief, starts: Any, played: Any, obs: Any, steps: Any, features: Any, mask: Any, meanings: Any
) -> None:
    for env in range(len(obs)):
        belief = select(beliefs, env)
        if steps[env] == 0:
            begin(belief, starts)
        elif steps[env] > belief.tally.steps:
            update(belief, played[env], obs[env])
        page = belief.tally.steps & 1
        for index in range(belief.tally.worlds):
            _describe(belief.worlds[page, index], belief.chances[page, index], belief.decoys, features[env])
        for host in range(t.HOSTS):
            features[env, DECOYS + host] = t.size(belief.decoys[host]) / 2
        for index in range(len(LENGTHS)):
            features[env, TIME_LEFT + index] = max(0.0, 1 - belief.tally.steps / LENGTHS[index])
        _offer(belief.decoys, features[env], mask[env], meanings[env])


@rule
def _describe(world: Any, chance: float, decoys: Any, features: Any) -> None:
    move, targets = intend(world)
    share = chance / t.size(targets)
    for block, hosts, weight in (
        (REMOVABLE, world.held & ~world.lasting, chance),
        (LASTING, world.lasting & ~world.root, chance),
        (ROOT, signed(world.root), chance),
        (MALWARE, signed(world.malware), chance),
        (KNOWN, signed(world.known), chance),
        (SCANNED, t.USERS if world.entry else signed(world.scanned), chance),
        (EXPLOITED, signed(world.exploited), chance),
        (ESCALATED, signed(world.escalated), chance),
        (NEXT_SCAN, targets if move == w.SCAN else 0, share),
        (NEXT_EXPLOIT, targets if move == w.EXPLOIT else 0, share),
        (NEXT_ESCALATE, targets if move == w.ESCALATE else 0, share),
    ):
        for host in range(t.HOSTS if hosts else 0):
            features[block + host] += weight * (hosts >> host & 1)
    for host in range(t.HOSTS):
        seen = world.offered[host] or world.scanned >> host & 1
        features[EXPOSURE + host] += chance * _ODDS[host, world.offered[host] if seen else t.OPEN[host] | decoys[host]]
    features[ATTACKER + world.attacker] += chance
    features[STAGE + world.stage] += chance * (world.attacker == B_LINE)
    features[SERVICE + world.service] += chance


@rule
def _offer(decoys: Any, features: Any, mask: Any, meanings: Any) -> None:
    fill(meanings, 0)
    mask[SLEEP] = True
    for host in range(t.HOSTS):
        held = features[REMOVABLE + host] + features[LASTING + host] + features[ROOT + host]
        for choice, kind, useful in (
            (ANALYSE, t.ANALYSE, 0 < features[MALWARE + host] < _SURE),
            (REMOVE, t.REMOVE, features[REMOVABLE + host] > 0),
            (RESTORE, t.RESTORE, held > 0),
        ):
            mask[choice + host], meanings[choice + host] = useful and t.TENTHS[host] > 0, t.action_number(kind, host)
        if not _DECOYED >> host & 1 or features[SCANNED + host] > _SURE:
            continue
        for decoy in _DECOY_ORDER:
            if w.fits(decoys, decoy, host) and not (t.OPEN[host] | decoys[host]) & t.DECOY_OPENS[decoy]:
                mask[DECOY + host], meanings[DECOY + host] = True, t.action_number(t.FIRST_DECOY + decoy, host)
                break
