"""How one defender fares: against the scripts, and against an attacker trained to beat it."""

from dataclasses import dataclass

import numpy as np

from stockade.core.streams import derive_seed
from stockade.experiments.defenders import Defender, Playbook
from stockade.experiments.matches import Search, Tactics, best_response, damage, play, ticks_unseen
from stockade.experiments.statistics import mean
from stockade.sims.contest.playbook import THRESHOLDS
from stockade.sims.contest.scripts import SCRIPTS, repertoire_named
from stockade.sims.contest.simulations import Contest


@dataclass(frozen=True)
class Outcome:
    """Means for one episode. Unless a name says otherwise, they are against the three scripts in equal shares."""

    damage: float
    low: float  # of the 95% interval
    high: float
    damage_best_response: float  # never less than against the worst of the scripts
    best_response_low: float
    best_response_high: float
    theft: float
    presence: float
    downtime: float
    breaches: float  # the times that a target is rooted
    detected: float  # the share of intrusions that are found or removed
    time_to_detect: float | None  # the median ticks from the first foothold; None if half are never detected
    by_attacker: dict[str, float]
    best_response: dict[str, float]  # the trained attacker's tactics
    thresholds: dict[str, float] | None  # of a playbook


def score(
    contest: Contest, defender: Defender, episodes: int, search: Search, seed: int, known: Tactics | None = None
) -> Outcome:
    """With one seed, every defender meets the same luck, which no training has seen."""
    scripts = repertoire_named("scripted")
    attacker = best_response(contest, defender, search, derive_seed(seed, "best response"), known)
    tallies = play(contest, defender, np.concatenate([scripts, attacker]), episodes, derive_seed(seed, "scoring"))
    damages, usual = damage(tallies), tallies[: len(scripts)].ravel()
    found, worst = mean(damages[: len(scripts)].mean(axis=0), 0), mean(damages[damages.mean(axis=1).argmax()], 0)
    theft, presence, downtime = usual["damage"].mean(axis=0).tolist()
    delays = np.sort(ticks_unseen(usual[usual["intruded_at"] >= 0], np.inf))
    median = float(delays[len(delays) // 2]) if len(delays) else np.inf
    thresholds = defender.thresholds.tolist() if isinstance(defender, Playbook) else None
    return Outcome(
        damage=found.value,
        low=found.low,
        high=found.high,
        damage_best_response=worst.value,
        best_response_low=worst.low,
        best_response_high=worst.high,
        theft=theft,
        presence=presence,
        downtime=downtime,
        breaches=float(usual["breaches"].mean()),
        detected=float(np.isfinite(delays).mean()) if len(delays) else 0.0,
        time_to_detect=median if median < np.inf else None,
        by_attacker=dict(zip(SCRIPTS, damages.mean(axis=1).tolist(), strict=False)),
        best_response={name: attacker[name].item() for name in (attacker.dtype.names or ())[1:-1]},
        thresholds=thresholds and dict(zip(THRESHOLDS, thresholds, strict=True)),
    )
