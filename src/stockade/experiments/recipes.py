"""Default settings for Stockade's own environments. They depend on its size, never on its name."""

from typing import Any

from stockade.learn.settings import PolicyGradientSettings, TabularSettings, settings_class
from stockade.sims.intrusion.briefing import Briefing


def for_intrusion(algo: str, briefing: Briefing, view: str | None) -> dict[str, Any]:
    kind, actions = settings_class(algo), briefing.hosts * len(briefing.moves)
    if kind is TabularSettings:
        return {"discount": 1.0, "horizon": 10_000 * min(max(actions, 100), 1000)}
    view = view or ("size-free" if briefing.varied and not briefing.nasim else "facts")
    recipe: dict[str, Any] = {"view": view, "envs": 128, "rollout": 32, "prize": 0.1, "rate": 3e-3}
    recipe["horizon"] = 10_000_000 if view == "size-free" else 5_000 * min(max(actions, 40), 400)
    if kind is PolicyGradientSettings:
        return recipe | {"epochs": 2, "trace_decay": 0.8, "entropy_start": 0.05}
    return recipe | {
        "envs": 64,
        "rollout": 16,
        "updates": 8,
        "batch": 256,
        "reward_scale": 0.1,
        "rate": 1e-3,
        "target_rate": 0.03,
        "horizon": recipe["horizon"] // 2,
    }
