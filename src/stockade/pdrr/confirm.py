"""A second opinion on a plan: what blind attackers take in the simulator, before it and after it."""

from dataclasses import dataclass

from stockade.core.errors import InputError
from stockade.core.progress import Progress
from stockade.experiments.statistics import Estimate, mean
from stockade.network.model import Network
from stockade.pdrr.blind import play_attackers, skipped_attackers
from stockade.pdrr.effort import Effort
from stockade.pdrr.pentest import Survey, aimed_at
from stockade.sims.intrusion.simulations import attack_simulation
from stockade.solve.risk import AttackerMix, stakes

ATTACKERS = ("scripted", "q-learning", "practised")
NOTHING = Estimate(0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Confirmation:
    before: Estimate
    after: Estimate


def confirm(
    versions: list[tuple[Network, Survey]], effort: Effort, seed: int, progress: Progress
) -> dict[str, Confirmation]:
    """A learner is trained afresh on each of the two versions. It has only the listed weaknesses."""
    try:
        before, after = (_losses(*version, effort, seed, progress) for version in versions)
    except InputError:  # The network is too large to simulate.
        return {}
    return {name: Confirmation(loss, after.get(name, NOTHING)) for name, loss in before.items()}


def _losses(network: Network, found: Survey, effort: Effort, seed: int, progress: Progress) -> dict[str, Estimate]:
    """Each target's value, times the share of attackers who would spend what this one had spent when it fell."""
    mix, aimed, losses = AttackerMix.of(network), aimed_at(network, found.targets), dict[str, Estimate]()
    if aimed.targets:
        simulation = attack_simulation(aimed, observe=False)
        names = [name for name in ATTACKERS if name not in skipped_attackers(simulation, effort)]
        for name, episodes in play_attackers(simulation, names, effort, seed, progress).items():
            lost = (mix.willing(episodes.taken_at) * stakes(aimed)).sum(axis=-1)
            losses[name] = mean(lost.mean(axis=0) if episodes.practice_steps else lost.ravel(), least=0.0)
    return losses
