"""What a trained attacker must be told to read an environment's observations. It is stored with the policy."""

from dataclasses import dataclass

import numpy as np

from stockade.sims.intrusion import observe_attack
from stockade.sims.intrusion import state as s
from stockade.sims.intrusion import tables as t
from stockade.sims.intrusion.rules import TARGET_TAKEN, milestone
from stockade.sims.intrusion.simulations import Intrusion

NONE = -1


@dataclass(frozen=True)
class Move:
    name: str
    kind: int
    gains: int
    possible: bool  # whether its odds are above zero
    needs: tuple[int, int]  # the traits that it needs, or NONE: a service or process, and a system


@dataclass(frozen=True)
class Briefing:
    nasim: bool
    fully_obs: bool
    hosts: int
    varied: bool  # whether episodes draw from several networks
    first_trait: int
    traits: tuple[str, ...]
    moves: tuple[Move, ...]

    @property
    def layout(self) -> tuple[object, ...]:
        """Equal where observations and actions mean the same."""
        return self.nasim, self.fully_obs, self.obs_shape, self.traits, [move.name for move in self.moves]

    @property
    def obs_shape(self) -> tuple[int, int]:
        attacks = 0 if self.nasim else len(self.moves) - t.SCANS
        return self.hosts + self.nasim, self.first_trait + len(self.traits) + 2 * attacks


def brief(simulation: Intrusion) -> Briefing:
    words, info = simulation.words, simulation.tables.info[0]
    traits = observe_attack.column_names(words)[len(observe_attack.STATUS) :][: words.traits]
    column = {name: number for number, name in enumerate(traits)}
    weaknesses = {name: each for network in simulation.networks for name, each in network.weaknesses.items()}
    moves = []
    for number, name in enumerate(words.moves):
        entries, needs = simulation.tables.moves[:, number], (NONE, NONE)
        if 0 <= number - t.SCANS < len(weaknesses):
            each = weaknesses[name]
            through = f"service: {each.service}" if each.service else f"process: {each.process}"
            needs = column.get(through, NONE), column.get(f"os: {each.os}", NONE)
        entry = entries[entries["probability"].argmax()]
        moves.append(Move(name, int(entry["kind"]), int(entry["gains"]), bool(entry["probability"]), needs))
    return Briefing(
        nasim=bool(simulation.scenarios),
        fully_obs=bool(info["first_facts"]),
        hosts=words.hosts,
        varied=len(simulation.networks) > 1,
        first_trait=int(info["os_column"]),
        traits=traits,
        moves=tuple(moves),
    )


def milestones(simulation: Intrusion) -> list[list[int]]:
    """What the start, and then user access, root and a sweep on each host in turn, add to a table's key."""
    lists, gains = simulation.tables.lists[0], [[(t.INTERNET, s.SITE_HELD)]]
    for number, host in enumerate(simulation.tables.hosts[0]):
        keys = [(key, s.KEY_HELD) for key in lists[host["stores"] + 1 :][: lists[host["stores"]]]]
        taken = [(number, TARGET_TAKEN)] * int(host["is_target"])
        gains += [[(host["site"], s.SITE_HELD)], taken + keys, [(host["site"], s.SITE_SWEPT)]]
    with np.errstate(over="ignore"):
        return [[int(milestone(*gain)) for gain in each] for each in gains]
