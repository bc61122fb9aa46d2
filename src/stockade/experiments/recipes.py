"""Default settings for Stockade's own environments. They depend on its size, never on its name."""

from typing import Any

from stockade.learn.settings import PolicyGradientSettings, TabularSettings, settings_class
from stockade.sims.intrusion.briefing import Briefing

_FLAT = {"envs": 128, "rollout": 32, "prize": 0.1, "rate": 3e-3}
_SIZE_FREE = _FLAT | {"horizon": 8_000_000, "prize": 0.05, "rate": 2e-3, "shaping": 2.0}
_LEARNED_BY_HEART = 100  # hosts. With more, weights for each action meet too few episodes.
_ONE_LARGE = {"envs": 32, "rollout": 64, "horizon": 600_000, "prize": 0.3}
_REPLAY = {
    "envs": 64,
    "rollout": 16,
    "updates": 8,
    "batch": 256,
    "rate": 1e-3,
    "reward_scale": 0.1,
    "target_rate": 0.03,
    "n_step": 3,
    "capacity": 200_000,
    "exploration_end": 0.02,
    "final_rate": 0.05,
}


def for_contest(algo: str, defenders: int) -> dict[str, Any]:
    """A team's step is one for each member, so a larger team takes fewer."""
    recipe = {"envs": max(16, 256 // defenders), "horizon": 12_000_000 // defenders, "rollout": 32, "rate": 3e-3}
    if issubclass(settings_class(algo), PolicyGradientSettings):
        # Without the barrier, patching dies out before the policy is good enough for it to pay.
        exploration = {"entropy_start": 0.012, "entropy_end": 0.001, "barrier": 0.5}
        return recipe | exploration | {"epochs": 1, "minibatches": 8, "trace_decay": 0.92}
    scale = {"envs": max(8, 64 // defenders), "batch": max(32, 256 // defenders), "horizon": 2_000_000 // defenders}
    return _REPLAY | scale | {"reward_scale": 3.0, "discount": 0.97, "exploration_start": 0.3}


def for_cage2(algo: str) -> dict[str, Any]:
    kind = settings_class(algo)
    if kind is TabularSettings:
        return {}
    if kind is PolicyGradientSettings:
        scale = {"envs": 512, "rollout": 16, "horizon": 30_000_000, "width": 128, "epochs": 1, "minibatches": 16}
        # The belief is all that matters of the past, so the critic can stand in for most of the noisy future.
        credit = {"view": "belief", "rate": 2e-3, "discount": 0.99, "trace_decay": 0.6}
        return scale | credit | {"entropy_start": 0.04, "entropy_end": 0.001, "barrier": 0.3}
    return _REPLAY | {"view": "belief", "horizon": 5_000_000, "discount": 0.97}


def for_cage4(algo: str) -> dict[str, Any]:
    shared = {"view": "belief", "width": 32, "discount": 0.99}
    if issubclass(settings_class(algo), PolicyGradientSettings):
        scale = {"envs": 128, "rollout": 32, "horizon": 4_000_000, "epochs": 1, "minibatches": 8}
        credit = {"rate": 3e-3, "trace_decay": 0.85}
        return shared | scale | credit | {"entropy_start": 0.01, "entropy_end": 0.0005, "barrier": 0.3}
    scale = {"envs": 64, "batch": 64, "horizon": 2_000_000}
    return _REPLAY | shared | scale | {"reward_scale": 0.3, "exploration_start": 0.3, "n_step": 6}


def for_intrusion(algo: str, briefing: Briefing, view: str | None) -> dict[str, Any]:
    kind, actions = settings_class(algo), briefing.hosts * len(briefing.moves)
    if kind is TabularSettings:
        return {"discount": 1.0, "horizon": 10_000 * min(max(actions, 100), 1000)}
    large = briefing.hosts > _LEARNED_BY_HEART and not briefing.varied
    view = view or ("size-free" if (briefing.varied or large) and not briefing.nasim else "facts")
    recipe: dict[str, Any]
    if view == "size-free":
        recipe = _SIZE_FREE | {"view": view, "rows": max(20, briefing.hosts // 3), "loot": 4.0 * briefing.varied}
        recipe |= _ONE_LARGE if large else {}
        gradient = {"epochs": 1, "entropy_start": 0.01 if large else 0.03}
    else:
        recipe = _FLAT | {"view": view, "horizon": 5_000 * min(max(actions, 40), 200)}
        gradient = {"epochs": 2, "entropy_start": 0.05}
    if kind is PolicyGradientSettings:
        return recipe | gradient | {"trace_decay": 0.8}
    return recipe | _REPLAY | {"horizon": recipe["horizon"] // 2}
