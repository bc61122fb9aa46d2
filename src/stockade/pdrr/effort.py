"""How much work an analysis may do. Work is counted, not timed, so a result does not depend on the machine."""

from dataclasses import dataclass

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


EFFORTS = {
    effort.name: effort
    for effort in (
        Effort("quick", 100_000_000, 2, 256, 4_000_000, 4, 300_000, 0, 0, 0, 0),
        Effort("standard", 500_000_000, 3, 1024, 40_000_000, 6, 1_500_000, 500_000_000, 0, 0, 0),
        Effort("thorough", 5_000_000_000, 5, 4096, 400_000_000, 10, 10_000_000, 20_000_000_000, 1_000_000, 4, 30_000),
    )
}


def effort_named(name: str) -> Effort:
    if str(name).lower() not in EFFORTS:
        raise InputError(f"There is no effort {quote(name)}. {suggest(str(name), EFFORTS)}")
    return EFFORTS[name.lower()]
