"""The intrusion simulator set up for a pool of networks, as Stockade plays it and as NASim does."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stockade.core.batch import NO_STEP_LIMIT, Batch, Simulation, fingerprint
from stockade.core.driver import Autoreset, Rules
from stockade.core.errors import InputError, one_of, whole_number
from stockade.network.changes import Change, apply_all
from stockade.network.load import Source, as_network, load_pool
from stockade.network.model import Host, Network, Zone
from stockade.network.nasim.scenario import Scenario
from stockade.network.reach import Reach, numbered
from stockade.sims.intrusion import observe_attack, observe_nasim, rules
from stockade.sims.intrusion import tables as t
from stockade.sims.intrusion.lowering import Vocabulary, lower
from stockade.sims.intrusion.state import new_state

UNOBSERVED = Rules("unobserved", rules.reset, rules.step, rules.REWARD_PARTS)
MAX_ATTACKERS = 64
_RETIRED = "\nretired"  # a zone that nothing sees, and that no file can name


@dataclass(frozen=True, eq=False)
class Intrusion(Simulation):
    networks: Sequence[Network]
    words: Vocabulary
    scenarios: Sequence[Scenario] = ()  # the networks as NASim has them, under NASim's rules

    def action(self, host: str, move: str, network: int = 0) -> int:
        """The number of an action, from the names of its host and move."""
        hosts, moves = list(self.networks[network].hosts), self.words.moves
        return one_of("host", host, hosts) * len(moves) + one_of("move", move, moves)


def attack_simulation(
    network: Source | Sequence[Source],
    *,
    pool: int | None = None,
    seed: int = 0,
    step_limit: int | None = None,
    attackers: int = 1,
    observe: bool = True,
) -> Intrusion:
    """The simulation behind `stockade/Attack-v0`. Without `observe` it keeps masks but no observations."""
    networks = list(map(as_network, load_pool(network, size=pool, seed=seed)))
    return _attack(networks, Vocabulary.of(networks), step_limit, attackers, observe)


def attack_versions(versions: Sequence[Network]) -> list[Intrusion]:
    """A simulation of each version of a network. Hosts, moves and places keep their numbers, so policies carry over."""
    zones = {name: Zone() for network in versions for name in network.zones} | {_RETIRED: Zone()}
    aligned = []
    for network in versions:
        hosts = list(network.hosts.items())
        for place, name in enumerate(versions[0].hosts):
            if name not in network.hosts:
                hosts.insert(place, (name, Host.model_construct(zones=(_RETIRED,))))
        aligned.append(network.model_copy(update={"hosts": dict(hosts), "zones": zones | network.zones}))
    words = replace(
        Vocabulary.of(aligned), sites=tuple(numbered(site for each in aligned for site in Reach(each).sites))
    )
    return [_attack([network], words, _step_limit(versions), 1, True) for network in aligned]


def _step_limit(networks: Sequence[Network]) -> int:
    return max(each.step_limit or max(1000, 50 * len(each.hosts)) for each in networks)


def _attack(
    networks: Sequence[Network], words: Vocabulary, step_limit: int | None, attackers: int, observe: bool
) -> Intrusion:
    tables = lower(networks, words, len(observe_attack.STATUS), tells_blocked=True, ends_when_stuck=True)
    step_limit = _step_limit(networks) if step_limit is None else step_limit
    shape = (words.hosts, tables.rows.shape[2] + 2 * (len(words.moves) - t.SCANS)) if observe else (0,)
    attackers = whole_number("attackers", attackers, 1, MAX_ATTACKERS)
    return _intrusion(
        observe_attack.ATTACK if observe else UNOBSERVED, tables, networks, words, shape, step_limit, attackers
    )


def nasim_simulation(
    scenario: Source | Sequence[Source],
    *,
    fully_obs: bool = False,
    flat_obs: bool = True,
    pool: int | None = None,
    seed: int = 0,
    step_limit: int | None = None,
    changes: Sequence[Change] = (),
) -> Intrusion:
    """The simulation behind `stockade/NASim-v0`. `changes` may alter weaknesses and rules, but not what hosts show."""
    scenarios = [_require_scenario(each) for each in load_pool(scenario, size=pool, seed=seed)]
    networks = [apply_all(each.network(as_nasim_runs_it=True), changes) for each in scenarios]
    words = replace(
        Vocabulary.of(networks),
        hosts=max(sum(each.capacity) for each in scenarios),
        systems=numbered(name for each in scenarios for name in each.os),
        services=numbered(name for each in scenarios for name in each.services),
        processes=numbered(name for each in scenarios for name in each.processes),
    )
    subnets, hosts = np.max([each.address_space_bounds for each in scenarios], axis=0).tolist()
    status = subnets + hosts + observe_nasim.STATUS_COLUMNS
    known = t.KNOWS_SERVICES | t.KNOWS_OS | t.KNOWS_PROCESSES if fully_obs else 0
    tables = lower(networks, words, status, sure_when_owned=True, first_facts=known)
    for rows, addresses, each in zip(tables.rows, tables.hosts["address"], scenarios, strict=True):
        for row, address, ((subnet, number), host) in zip(rows, addresses, each.hosts.items(), strict=False):
            address[:] = subnet, subnets + number
            row[address] = 1
            row[status - observe_nasim.STATUS_COLUMNS : status] = 1, 1, 1, host.value, host.discovery_value, 1
    tables = tables._replace(
        windows=np.stack([observe_nasim.windows(info, tables.rows.shape[2]) for info in tables.info])
    )
    if step_limit is None:
        step_limit = max(each.step_limit or NO_STEP_LIMIT for each in scenarios)
    height, width = words.hosts + 1, tables.rows.shape[2]
    shape = (height * width,) if flat_obs else (height, width)
    return replace(_intrusion(observe_nasim.NASIM, tables, networks, words, shape, step_limit, 1), scenarios=scenarios)


def attack_batch(
    network: Source | Sequence[Source],
    size: int,
    *,
    threads: int = 1,
    autoreset: Autoreset = Autoreset.SAME_STEP,
    **options: Any,
) -> Batch:
    """A native batch of `stockade/Attack-v0`. `options` are those of `attack_simulation`."""
    return Batch(attack_simulation(network, **options), size, threads=threads, autoreset=autoreset)


def nasim_batch(
    scenario: Source | Sequence[Source],
    size: int,
    *,
    threads: int = 1,
    autoreset: Autoreset = Autoreset.SAME_STEP,
    **options: Any,
) -> Batch:
    """A native batch of `stockade/NASim-v0`. `options` are those of `nasim_simulation`."""
    return Batch(nasim_simulation(scenario, **options), size, threads=threads, autoreset=autoreset)


def _require_scenario(loaded: Network | Scenario) -> Scenario:
    if isinstance(loaded, Scenario):
        return loaded
    if loaded.scenario is None:
        raise InputError("is not a NASim scenario. Use stockade/Attack-v0 for it.", file=loaded.file or loaded.name)
    return loaded.scenario


def _intrusion(
    played: Rules,
    tables: t.Tables,
    networks: Sequence[Network],
    words: Vocabulary,
    obs_shape: tuple[int, ...],
    step_limit: int,
    attackers: int,
) -> Intrusion:
    for network in networks:
        network.require_targets()
    return Intrusion(
        rules=played,
        tables=tables,
        new_state=functools.partial(new_state, tables, attackers),
        agents=attackers,
        actions=words.hosts * len(words.moves),
        obs_shape=obs_shape,
        step_limit=whole_number("step_limit", step_limit, 1, NO_STEP_LIMIT),
        fingerprint=fingerprint(f"{played.name} {attackers}", tables),
        networks=networks,
        words=words,
    )
