"""Moving-target defence: which changes to rotate, and how often, against an attacker who keeps learning."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import Batch, usable_cores
from stockade.core.progress import Progress
from stockade.core.streams import derive_seed
from stockade.experiments.statistics import Estimate, mean
from stockade.experiments.tasks import IntrusionTask
from stockade.learn.settings import TabularSettings
from stockade.learn.tabular import TABULAR, Table, new_table
from stockade.network import changes as c
from stockade.network.model import Network
from stockade.pdrr.effort import EFFORTS
from stockade.pdrr.pentest import aimed_at, survey
from stockade.sims.intrusion.simulations import attack_versions
from stockade.solve.risk import AttackerMix, stakes

REVERSIBLE = (c.CloseRule, c.StopService, c.ScaleOdds, c.AddHost, c.ShuffleAddresses)
PERIODS = (1, 10, 100)  # attacks between moves
USUAL_PRICE = 0.1  # of a unit of effort, as a share of the targets' value
_SHUFFLES = 16
_CELLS = 4_000_000


@dataclass(frozen=True)
class Schedule:
    """One of the changes is in force at a time. A shuffle is drawn anew each time."""

    changes: list[str]
    period: int | None  # None where nothing moves
    disruption: float  # effort an attack
    loss: Estimate  # an attack, by the measure of risk
    total: float  # the loss, plus the price of the disruption


@dataclass(frozen=True)
class Rotation:
    price: float
    attacks: int
    tried: list[Schedule]  # best first
    best: Schedule  # measured again, on learners that had no part in choosing it
    unchanged: Schedule  # likewise


def rotation(
    network: Network,
    changes: Sequence[c.Change],
    price: float | None,
    steps: int,
    seeds: int,
    seed: int,
    progress: Progress,
) -> Rotation:
    """Changes are added to the rotation one at a time, for as long as that helps."""
    price = USUAL_PRICE * float(stakes(network).sum()) if price is None else price
    game = _Game(network, changes, price, steps, seeds)
    game.practise(derive_seed(seed, "rotation"))
    tried: dict[tuple[tuple[int, ...], int | None], Schedule] = {((), None): game.play((), None)}
    chosen: tuple[int, ...] = ()
    while len(chosen) < len(changes):
        for extra in sorted(set(range(len(changes))) - set(chosen)):
            progress(f"Rotating {len(chosen) + 1} of the changes", extra, len(changes))
            members = tuple(sorted((*chosen, extra)))
            moves = bool(chosen) or isinstance(changes[extra], c.ShuffleAddresses)
            periods = [None] * (not chosen) + [each for each in PERIODS if moves and 4 * each <= game.attacks]
            tried |= {(members, period): game.play(members, period) for period in periods}
        larger = min((key for key in tried if len(key[0]) > len(chosen)), key=lambda key: tried[key].total)
        # Two changes that do nothing while they stand still may do much in turn.
        if chosen and tried[larger].total > min(each.total for each in tried.values()):
            break
        chosen = larger[0]
    best = min(tried, key=lambda key: tried[key].total)
    game.practise(derive_seed(seed, "rotation check"))
    ranked = sorted(tried.values(), key=lambda each: each.total)
    return Rotation(price, game.attacks, ranked, game.play(*best), game.play((), None))


class _Game:
    """Q-learners that have practised on the network as it is, and go on learning whatever it becomes."""

    def __init__(self, network: Network, changes: Sequence[c.Change], price: float, steps: int, seeds: int) -> None:
        self.network, self.changes, self.price, self.steps, self.mix = (
            network,
            changes,
            price,
            steps,
            AttackerMix.of(network),
        )
        forms = [
            [change.model_copy(update={"seed": change.seed + n}) for n in range(_SHUFFLES)]
            if isinstance(change, c.ShuffleAddresses)
            else [change]
            for change in changes
        ]
        versions = [network, *(form.apply(network) for each in forms for form in each)]
        aimed = [aimed_at(each, survey(each, EFFORTS["quick"]).targets) for each in versions]
        simulations = iter(attack_versions([each for each in aimed if each.targets]))
        threads = usable_cores() if len(network.hosts) > 30 else 1
        batches = iter(
            Batch(IntrusionTask(next(simulations)).unobserved, seeds, threads=threads) if each.targets else None
            for each in aimed
        )
        self.home, self.attacks = next(batches), 0  # The first practice shows how many attacks can be afforded.
        self.batches = [[next(batches) for _ in each] for each in forms]  # None where no target can be reached

    def practise(self, seed: int) -> None:
        assert self.home
        self.seed, self.table = seed, self._new_table()
        self.home.seed(seed)
        self.home.play(TABULAR, self.table, self.steps)
        length = self.home.play(TABULAR, self.table).steps.mean()
        self.attacks = self.attacks or int(np.clip(self.steps / length / 4, 100, 1200))

    def play(self, members: tuple[int, ...], period: int | None) -> Schedule:
        table, chance = self._new_table(), np.random.default_rng(self.seed)
        used = self.table.learner["rows"].max() + 1
        for name, learned in self.table._asdict().items():
            part = np.s_[:, :used] if name in ("values", "visits") else np.s_[:]
            getattr(table, name)[part] = learned[part]
        lost, effort, turns = np.zeros(len(table.learner)), 0.0, itertools.cycle(members)
        for start in range(0, self.attacks, period or self.attacks):
            batch, attacks = self.home, min(period or self.attacks, self.attacks - start)
            if members:
                turn = next(turns)
                batch = self.batches[turn][chance.integers(len(self.batches[turn]))]
                effort += self.changes[turn].effort_on(self.network)
            if batch:
                batch.seed(int(chance.integers(2**62)))
                lost += self._attack(batch, table, attacks)
        loss, disruption = mean(lost / self.attacks, least=0.0), effort / self.attacks
        names = [str(self.changes[each]) for each in members]
        return Schedule(names, period, disruption, loss, loss.value + self.price * disruption)

    def _attack(self, batch: Batch, table: Table, attacks: int) -> NDArray[np.float64]:
        hosts = batch.simulation.tables.hosts[0]
        targets, spent = np.flatnonzero(hosts["is_target"]), []
        for _ in range(attacks):
            batch.play(TABULAR, table)
            spent.append(batch.state.taken_at[:, targets])
        willing = self.mix.willing(np.where(np.array(spent) < 0, np.inf, spent))
        return (willing * np.maximum(hosts["value"][targets], 0)).sum(axis=(0, 2))

    def _new_table(self) -> Table:
        assert self.home
        settings = TabularSettings(horizon=self.steps, discount=1.0, cells=_CELLS)
        return new_table(settings, self.home.size, self.home.simulation.actions)
