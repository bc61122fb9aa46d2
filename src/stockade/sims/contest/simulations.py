"""The contest set up for a pool of networks."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import Batch, Simulation, fingerprint
from stockade.core.driver import Autoreset
from stockade.core.errors import InputError, amount, one_of, quote, whole_number
from stockade.network.generate import thin_some
from stockade.network.load import Source, as_network, load_pool
from stockade.network.model import Network
from stockade.sims.contest import picture, rules
from stockade.sims.contest import tables as t
from stockade.sims.contest.lowering import Lowering, Profile, territories
from stockade.sims.contest.scripts import repertoire_named
from stockade.sims.contest.state import new_state
from stockade.sims.intrusion import observe_attack
from stockade.sims.intrusion import tables as i
from stockade.sims.intrusion.lowering import Vocabulary, lower, stack_padded
from stockade.sims.intrusion.simulations import MAX_ATTACKERS

MAX_DEFENDERS = 1_024
FORGE = "forge"

Attackers = int | Sequence[Mapping[str, Any]]


@dataclass(frozen=True, eq=False)
class Contest(Simulation):
    """Any seated attackers come first, and then the defenders. Buffers are as wide as the widest seat needs."""

    networks: Sequence[Network]
    words: Vocabulary
    attackers: int
    defenders: int
    rows: int  # of a defender's observation: the header, and the hosts of the largest territory

    @property
    def first_seat(self) -> int:
        return self.agents - self.defenders

    @property
    def attack_shape(self) -> tuple[int, int]:
        return _attack_shape(self.words, self.tables.nets)

    @property
    def attack_actions(self) -> int:
        return _attack_actions(self.words)

    def territory(self, team: int, network: int = 0) -> list[str]:
        """The host of each of a defender's rows but the first."""
        names = list(self.networks[network].hosts)
        return [names[host] for host in territories(self.networks[network], self.defenders)[team]]

    def order(self, host: str, kind: str, team: int = 0, network: int = 0) -> int:
        """The number of a defender's action."""
        return (1 + one_of("host", host, self.territory(team, network))) * t.KINDS + one_of("order", kind, t.ORDERS)

    def attack(self, host: str, move: str, network: int = 0) -> int:
        """The number of an attacker's action."""
        moves = self.words.moves
        number, kind = one_of("host", host, list(self.networks[network].hosts)), one_of("move", move, (*moves, FORGE))
        return number * len(moves) + kind if kind < len(moves) else self.words.hosts * len(moves) + number

    def against(self, repertoire: NDArray[np.void]) -> "Contest":
        """The same, with scripted attackers drawn from these tactics."""
        return replace(self, tables=self.tables._replace(repertoire=repertoire))


def contest_simulation(
    network: Source | Sequence[Source] = "clinic",
    *,
    attackers: Attackers = 1,
    defenders: int | str = 1,
    script: str | Sequence[str] | None = "scripted",
    play: str = "cooperative",
    ticks: int | None = None,
    pool: int | None = None,
    thinned: float = 0.0,
    seed: int = 0,
) -> Contest:
    """With a `script`, the attackers play themselves and only the defenders have seats."""
    networks = list(map(as_network, load_pool(network, size=pool, seed=seed)))
    if thinned:
        networks = thin_some(networks, amount("thinned", thinned), seed)
    for each in networks:
        each.require_targets()
    words, mode = Vocabulary.of(networks), one_of("kind of play", str(play).lower(), t.PLAYS)
    profiles, teams = _profiles(attackers, networks, words), _defenders(defenders, networks)
    repertoire = np.zeros(0, t.TACTICS) if script is None else repertoire_named(script)
    ticks = max(each.response.ticks for each in networks) if ticks is None else whole_number("ticks", ticks, 1, 10**9)
    first_seat = len(profiles) * (script is None)
    nets = lower(networks, words, len(observe_attack.STATUS), tells_blocked=True)
    grounds = [
        Lowering(each, i.Tables._make(array[number] for array in nets), words).ground(
            profiles, teams, first_seat=first_seat, play=mode, ticks=ticks
        )
        for number, each in enumerate(networks)
    ]
    tables = t.Tables(nets, t.Ground(*map(stack_padded, zip(*grounds, strict=True))), repertoire)
    rows = int(tables.grounds.posts["row"].max()) + 1
    played = rules.CONTEST if first_seat else rules.DEFENCE
    widest = picture.WIDTH * max(rows, math.ceil(math.prod(_attack_shape(words, nets)) / picture.WIDTH))
    return Contest(
        rules=played,
        tables=tables,
        new_state=functools.partial(new_state, tables, teams, bool(first_seat)),
        agents=first_seat + teams,
        actions=max(rows * t.KINDS, _attack_actions(words) * bool(first_seat)),
        obs_shape=(widest,) if first_seat else (rows, picture.WIDTH),
        step_limit=ticks,
        fingerprint=fingerprint(played.name, (*nets, *tables.grounds)),
        networks=networks,
        words=words,
        attackers=len(profiles),
        defenders=teams,
        rows=rows,
    )


def contest_batch(
    network: Source | Sequence[Source],
    size: int,
    *,
    threads: int = 1,
    autoreset: Autoreset = Autoreset.SAME_STEP,
    **options: Any,
) -> Batch:
    """A native batch of contests. `options` are those of `contest_simulation`."""
    return Batch(contest_simulation(network, **options), size, threads=threads, autoreset=autoreset)


def zone_count(network: Network) -> int:
    return len({host.zones[0] for host in network.hosts.values()})


def _attack_shape(words: Vocabulary, nets: i.Tables) -> tuple[int, int]:
    return words.hosts + 1, nets.rows.shape[2] + 2 * (len(words.moves) - i.SCANS)


def _attack_actions(words: Vocabulary) -> int:
    return words.hosts * (len(words.moves) + 1) + 1


def _defenders(defenders: int | str, networks: Sequence[Network]) -> int:
    if isinstance(defenders, str):
        central = not one_of("arrangement of defenders", defenders.lower(), ("central", "zones"))
        return 1 if central else min(MAX_DEFENDERS, *map(zone_count, networks))
    return whole_number("defenders", defenders, 1, min(MAX_DEFENDERS, *(len(each.hosts) for each in networks)))


def _profiles(attackers: Attackers, networks: Sequence[Network], words: Vocabulary) -> list[Profile]:
    if not isinstance(attackers, list | tuple):
        return [Profile()] * whole_number("attackers", attackers, 1, MAX_ATTACKERS)
    whole_number("The number of attackers", len(attackers), 1, MAX_ATTACKERS)
    known = {
        "tools": [*words.weaknesses, "login", FORGE],
        "targets": list(dict.fromkeys(name for each in networks for name in each.targets)),
    }
    profiles = []
    for attacker in attackers:
        if not isinstance(attacker, Mapping):
            raise InputError(f"An attacker is a mapping with `tools` or `targets`, not {quote(attacker)}.")
        lists = {}
        for key, names in attacker.items():
            one_of("key of an attacker", key, list(known))
            lists[key] = [names] if isinstance(names, str) else list(names)
            for name in lists[key]:
                one_of(key.removesuffix("s"), name, known[key])
        profiles.append(Profile(**lists))
    return profiles
