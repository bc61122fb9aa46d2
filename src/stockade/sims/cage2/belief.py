"""What a defender can work out: every world that fits its own actions and observations, with its chance.

These rules are never given the simulator's state. They start with all three attackers equally likely.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import rule
from stockade.core.loops import fill
from stockade.core.records import record
from stockade.sims.cage2 import tables as t
from stockade.sims.cage2.attackers import conclude, intend
from stockade.sims.cage2.world import EXPLOIT, WORLD, arrange, attack, defend, exploit_chance, same

MOST_WORLDS = 64  # Beyond these, the least likely is dropped.
_TALLY = record(worlds="i8", steps="i8", surprises="i8")


class Belief(NamedTuple):
    """Of E defenders. Successive steps take turns with the two pages, and the last place on a page is a draft."""

    tally: Any  # (E,)
    worlds: Any  # (E, 2, MOST_WORLDS + 1)
    chances: NDArray[np.float64]  # as `worlds`
    decoys: NDArray[np.uint8]  # (E, hosts)


def new_belief(size: int) -> Belief:
    pages = (size, 2, MOST_WORLDS + 1)
    return Belief(np.zeros(size, _TALLY), np.zeros(pages, WORLD), np.zeros(pages), np.zeros((size, t.HOSTS), np.uint8))


@rule
def begin(belief: Belief, starts: Any) -> None:
    belief.tally.worlds, belief.tally.steps, belief.tally.surprises = len(starts), 0, 0
    fill(belief.decoys, 0)
    for index in range(len(starts)):
        belief.worlds[0, index], belief.chances[0, index] = starts[index], 1 / len(starts)


@rule
def update(belief: Belief, action: int, obs: Any) -> None:
    """Bayes' rule, over every move that the attacker could have made."""
    tally, page = belief.tally, belief.tally.steps & 1
    before, priors = belief.worlds[page], belief.chances[page]
    after, chances = belief.worlds[1 - page], belief.chances[1 - page]
    kind, defended = t.kind_and_host(action)
    started = arrange(belief.decoys, kind, defended)
    found = kind == t.ANALYSE and _pair(obs, 4 * defended + 2) == t.PRIVILEGED
    suspects, activity = (1 << t.HOSTS) - 1, t.QUIET
    for host in range(t.HOSTS):
        if obs[4 * host]:
            suspects, activity = 1 << host, _pair(obs, 4 * host)

    count = 0
    for index in range(tally.worlds):
        if defend(before[index], kind, defended) != found:
            continue
        move, targets = intend(before[index])
        for place in range(t.size(targets & suspects)):
            host = t.member(targets & suspects, place)
            offered = before[index].offered[host] if move == EXPLOIT else 0
            for outcome in range(2 * t.EXPLOITS if offered else 1):
                exploit, noticed = outcome >> 1, outcome & 1 == 0
                chance = priors[index] / t.size(targets)
                if offered:
                    chance *= exploit_chance(offered, exploit) * (t.DETECTION if noticed else 1 - t.DETECTION)
                if chance == 0:
                    continue
                after[MOST_WORLDS] = before[index]
                worked, shown = attack(after[MOST_WORLDS], belief.decoys, started, move, host, exploit, noticed)
                if shown == activity:
                    conclude(after[MOST_WORLDS], move, host, worked)
                    count = _keep(after, chances, count, chance)

    if count == 0:  # No known attacker does this, so it is passed over.
        count, tally.surprises = tally.worlds, tally.surprises + 1
        for index in range(count):
            after[index], chances[index] = before[index], priors[index]
    total = 0.0
    for index in range(count):
        total += chances[index]
    for index in range(count):
        chances[index] /= total
    tally.worlds, tally.steps = count, tally.steps + 1


@rule
def _pair(obs: Any, start: int) -> int:
    return 2 * (obs[start] != 0) + (obs[start + 1] != 0)


@rule
def _keep(worlds: Any, chances: Any, count: int, chance: float) -> int:
    """Add the draft to the first `count` worlds, and return how many there are then."""
    least = 0
    for index in range(count):
        if same(worlds[index], worlds[MOST_WORLDS]):
            chances[index] += chance
            return count
        if chances[index] < chances[least]:
            least = index
    place = count if count < MOST_WORLDS else least
    if place == count or chance > chances[least]:
        worlds[place], chances[place] = worlds[MOST_WORLDS], chance
    return min(count + 1, MOST_WORLDS)
