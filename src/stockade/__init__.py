"""Stockade: cyber-defence decisions, in simulation. Importing it registers its Gymnasium environments."""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from stockade.adapters.cage4_env import with_findings as with_findings
    from stockade.assessment import assess as assess
    from stockade.assessment import compare as compare
    from stockade.assessment import design as design
    from stockade.assessment import recovery as recovery
    from stockade.assessment import response as response
    from stockade.core.errors import InputError as InputError
    from stockade.environments import aec_env as aec_env
    from stockade.environments import parallel_env as parallel_env
    from stockade.experiments.evaluation import evaluate as evaluate
    from stockade.experiments.policy import load_policy as load_policy
    from stockade.learning import sweep as sweep
    from stockade.learning import train as train
    from stockade.network.change_file import apply_changes as apply_changes
    from stockade.network.change_file import load_changes as load_changes
    from stockade.network.generate import generate_network as generate_network
    from stockade.network.importing.job import import_network as import_network
    from stockade.network.load import load_network as load_network
    from stockade.network.nasim.generator import generate_scenario as generate_scenario
    from stockade.pdrr.advice.advisor import Advisor as Advisor
    from stockade.pdrr.pentest import pentest as pentest
    from stockade.sims.cage2.simulations import cage2_batch as cage2_batch
    from stockade.sims.cage4.simulations import cage4_batch as cage4_batch
    from stockade.sims.contest.simulations import contest_batch as contest_batch
    from stockade.sims.intrusion.simulations import attack_batch as attack_batch
    from stockade.sims.intrusion.simulations import nasim_batch as nasim_batch
    from stockade.solve.games.solving import solve_game as solve_game
    from stockade.solve.pomdp.solving import solve_pomdp as solve_pomdp
    from stockade.solve.search.planners import planner as planner
    from stockade.studies import relearn as relearn
    from stockade.studies import reproduce_paper as reproduce_paper

__version__ = "0.1.0"

# Loaded on first use, so that importing the package loads no compiler.
_EXPORTS = {
    "Advisor": "pdrr.advice.advisor",
    "InputError": "core.errors",
    "aec_env": "environments",
    "apply_changes": "network.change_file",
    "assess": "assessment",
    "attack_batch": "sims.intrusion.simulations",
    "cage2_batch": "sims.cage2.simulations",
    "cage4_batch": "sims.cage4.simulations",
    "compare": "assessment",
    "contest_batch": "sims.contest.simulations",
    "design": "assessment",
    "evaluate": "experiments.evaluation",
    "generate_network": "network.generate",
    "generate_scenario": "network.nasim.generator",
    "import_network": "network.importing.job",
    "load_changes": "network.change_file",
    "load_network": "network.load",
    "load_policy": "experiments.policy",
    "nasim_batch": "sims.intrusion.simulations",
    "parallel_env": "environments",
    "pentest": "pdrr.pentest",
    "planner": "solve.search.planners",
    "recovery": "assessment",
    "relearn": "studies",
    "reproduce_paper": "studies",
    "response": "assessment",
    "solve_game": "solve.games.solving",
    "solve_pomdp": "solve.pomdp.solving",
    "sweep": "learning",
    "train": "learning",
    "with_findings": "adapters.cage4_env",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'stockade' has no attribute {name!r}")
    return getattr(importlib.import_module(f"stockade.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


for _name, _maker in (
    ("NASim", "NASimEnv"),
    ("Attack", "AttackEnv"),
    ("Defence", "defence_env"),
    ("Recovery", "RecoveryEnv"),
    ("Cage2", "Cage2Env"),
):
    gymnasium.register(
        f"stockade/{_name}-v0",
        entry_point=f"stockade.adapters.{_name.lower()}_env:{_maker}",
        vector_entry_point=f"stockade.adapters.{_name.lower()}_env:{_name}VectorEnv",
        # The environments check order and actions themselves, and these wrappers would cost more than a step.
        order_enforce=False,
        disable_env_checker=True,
    )
