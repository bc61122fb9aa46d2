"""Design: where do honeypots and sensors go?"""

import math
from dataclasses import dataclass

import numpy as np

from stockade.core.progress import Progress
from stockade.core.streams import derive_seed
from stockade.network.model import Network
from stockade.pdrr.effort import Effort
from stockade.solve.placement.devices import Placement
from stockade.solve.placement.game import PlacementGame

MAX_DEVICES = 100
WEEKS = 52
_DRAWS = 64  # placements in the random rotation


@dataclass(frozen=True)
class Sites:
    sensors: list[str]  # zones
    honeypots: list[str]  # hosts


@dataclass(frozen=True)
class Fixed(Sites):
    risk: float


@dataclass(frozen=True)
class Turn(Sites):
    share: float


@dataclass(frozen=True)
class Placements:
    """Each risk is against attackers who know the policy, and none of them can take more."""

    devices: int
    risk_unguarded: float
    risk: float  # under the rotation
    risk_bound: float  # No policy leaves less.
    gap: float  # between those two, as a share of `risk`
    rounds: int
    rotation: list[Turn]  # the most used first
    schedule: list[int]  # for each week, a place in `rotation`
    fixed: Fixed
    baselines: dict[str, float]


def place(network: Network, devices: int | None, work: Effort, seed: int, progress: Progress) -> Placements:
    """By default there is a device for each ten hosts, from 2 to 10."""
    progress("Placing honeypots and sensors", 0, 1)
    game = PlacementGame(network, work.placement_gap / 5, work.placement_work // 20)
    count = min(devices or min(max(2, math.ceil(len(network.hosts) / 10)), 10), len(game.devices.all))
    chance = np.random.default_rng(derive_seed(seed, "placement"))
    drawn = [tuple(sorted(chance.choice(len(game.devices.all), count, replace=False).tolist())) for _ in range(_DRAWS)]
    by_value, by_centrality = (game.judge([each], np.ones(1)) for each in _ranked(game, count))
    at_random = game.judge(drawn, np.full(_DRAWS, 1 / _DRAWS))
    solved = game.solve(count, [by_value, by_centrality, at_random], work.placement_gap, work.placement_work, progress)
    fixed = game.best_fixed([solved.policy, by_value, by_centrality], work.placement_work // 4)
    if fixed.risk <= solved.policy.risk:
        solved = solved._replace(policy=fixed)
    placements, shares, risk = solved.policy

    def sites(placement: Placement) -> tuple[list[str], list[str]]:
        chosen = [game.devices.all[device] for device in placement]
        return [at for kind, at in chosen if kind == "sensor"], [at for kind, at in chosen if kind == "honeypot"]

    # Evenly spaced marks give each placement its share of the weeks, to within one.
    weeks = np.searchsorted(shares.cumsum()[:-1], (np.arange(WEEKS) + chance.random()) / WEEKS)
    return Placements(
        devices=count,
        risk_unguarded=game.unguarded.risk,
        risk=risk,
        risk_bound=min(solved.least, risk),
        gap=solved.gap,
        rounds=solved.rounds,
        rotation=[Turn(*sites(each), share) for each, share in zip(placements, shares.tolist(), strict=True)],
        schedule=chance.permutation(weeks).tolist(),
        fixed=Fixed(*sites(fixed.placements[0]), fixed.risk),
        baselines={"value": by_value.risk, "centrality": by_centrality.risk, "random": at_random.risk},
    )


def _ranked(game: PlacementGame, count: int) -> list[Placement]:
    """The devices that cover most value; and those on most targets' cheapest plans, with ties going by value."""
    value = np.zeros(len(game.devices.all))
    for covering in (game.devices.zone, game.devices.honeypot):
        np.add.at(value, covering[game.targets], game.stakes)
    passed = np.zeros(len(value))
    for plan in game.cheapest:
        passed[[device for device, _ in plan.misses]] += 1
    orders = np.argsort(-value, kind="stable"), np.lexsort((-value, -passed))
    return [tuple(sorted(order[:count].tolist())) for order in orders]
