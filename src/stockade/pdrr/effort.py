"""How much work an analysis may do. Work is counted, not timed, so a result does not depend on the machine."""

from dataclasses import dataclass
from typing import Any

from stockade.core.errors import InputError, quote, suggest


@dataclass(frozen=True)
class Effort:
    name: str
    search_work: int  # graph steps visited, for each search of the informed attacker
    alternatives: int  # for each target
    episodes: int  # the most that a blind attacker is scored on
    play_steps: int  # the most that those episodes may take together
    learners: int
    practice_steps: int  # for each tabular learner
    learned_work: int  # the most episodes x hosts x actions that a neural attacker is scored on
    neural_steps: int  # of practice, for each of `neural_learners`
    neural_learners: int
    neural_actions: int  # the most that they practise on
    trials: int  # sets of changes, for the search of a plan
    proof_bundles: int  # the largest graph on which a proof of the plan is tried
    proof_work: int
    variations: int  # of the odds, to test a plan's stability
    confirms: bool  # whether blind attackers are played before and after a plan
    placement_gap: float  # at which the placement game counts as solved
    placement_work: int
    relearn_seeds: int
    relearn_scale: float  # of each attacker's usual training
    recovery_events: int  # that each repair policy is scored on
    generations: int  # in learning the size-free one
    generation_events: int  # for each member of a generation
    repair_states: int  # the most for which an incident's best plan is worked out
    rollout_work: int  # jobs scored, in planning for an incident
    contests: int  # that each defender is scored on, against each attacker
    contest_generations: int  # in training an attacker, or tuning the playbook
    generation_contests: int  # for each member of a generation
    league_rounds: int
    league_steps: int  # of the defenders' practice in a round


_TABLE: dict[str, tuple[Any, ...]] = {  # quick, standard, thorough
    "search_work": (100_000_000, 500_000_000, 5_000_000_000),
    "alternatives": (2, 3, 5),
    "episodes": (256, 1024, 4096),
    "play_steps": (4_000_000, 40_000_000, 400_000_000),
    "learners": (4, 6, 10),
    "practice_steps": (300_000, 1_500_000, 10_000_000),
    "learned_work": (0, 500_000_000, 20_000_000_000),
    "neural_steps": (0, 0, 1_000_000),
    "neural_learners": (0, 0, 4),
    "neural_actions": (0, 0, 30_000),
    "trials": (160_000, 400_000, 4_000_000),
    "proof_bundles": (200, 250, 2_500),
    "proof_work": (6_000, 12_000, 25_000),
    "placement_gap": (0.01, 0.005, 0.0001),
    "placement_work": (5_000_000_000, 15_000_000_000, 100_000_000_000),
    "relearn_seeds": (5, 5, 10),
    "relearn_scale": (1.0, 1.0, 5.0),
    "recovery_events": (150_000, 500_000, 1_000_000),
    "generations": (12, 20, 50),
    "generation_events": (5_000, 10_000, 40_000),
    "repair_states": (60_000, 60_000, 200_000),
    "rollout_work": (30_000_000, 100_000_000, 2_000_000_000),
    "contests": (100, 300, 1_000),
    "contest_generations": (6, 10, 20),
    "generation_contests": (9, 15, 30),
    "league_rounds": (0, 1, 4),
    "league_steps": (0, 1_000_000, 4_000_000),
    "confirms": (False, True, True),
    "variations": (10, 20, 50),
}
EFFORTS = {
    name: Effort(name, **{field: values[level] for field, values in _TABLE.items()})
    for level, name in enumerate(("quick", "standard", "thorough"))
}


def effort_named(name: str) -> Effort:
    if str(name).lower() not in EFFORTS:
        raise InputError(f"There is no effort {quote(name)}. {suggest(str(name), EFFORTS)}")
    return EFFORTS[name.lower()]
