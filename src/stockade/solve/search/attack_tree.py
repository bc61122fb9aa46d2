"""An attack graph as a simulator, in which every step works at its expected cost. UCT finds a path in it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stockade.core.batch import Batch, Simulation
from stockade.core.compile import rule
from stockade.core.driver import Autoreset, Buffers, Rules
from stockade.core.loops import fill
from stockade.network.model import Network
from stockade.solve.and_or import START, Costs, Graph, supporting_steps
from stockade.solve.attack_graph import NO_WAY, AttackGraph, Way
from stockade.solve.risk import AttackerMix
from stockade.solve.search.planners import planner

_MOST_STEPS = 24
_LACKING = -1


class Tables(NamedTuple):
    graph: Graph
    cost: Costs
    free: NDArray[np.bool_]  # (steps,) those that follow by themselves
    goal: int
    shares: Costs  # of the kinds of attacker
    efforts: Costs


class State(NamedTuple):
    supporter: NDArray[np.int64]  # (E, facts) the step that gave each
    spent: Costs


@rule
def _spread(tables: Tables, state: State, io: Buffers, env: int) -> bool:
    """Take every free step. Returns whether another is possible."""
    graph, held, changed, possible = tables.graph, state.supporter[env], True, False
    while changed:
        changed = possible = False
        for step in range(len(tables.cost)):
            ready = min(held[graph.first[step]], held[graph.second[step]]) > _LACKING == held[graph.effect[step]]
            io.mask[env, 0, step], possible = ready, possible or ready
            if ready and tables.free[step]:
                held[graph.effect[step]], changed = step, True
    return possible


@rule
def _reset(tables: Tables, state: State, io: Buffers, env: int) -> None:
    fill(state.supporter[env], _LACKING)
    state.supporter[env, START] = state.spent[env] = 0
    _spread(tables, state, io, env)


@rule
def _step(tables: Tables, state: State, io: Buffers, env: int) -> bool:
    """The target pays the share of attackers who would have spent so much."""
    step, willing = io.actions[env, 0], 0.0
    fact = tables.graph.effect[step]
    state.supporter[env, fact] = step
    state.spent[env] += tables.cost[step]
    for kind in range(len(tables.shares) if fact == tables.goal else 0):
        willing += tables.shares[kind] * np.exp(-state.spent[env] / tables.efforts[kind])
    io.parts[env, 0, 0] = willing
    return fact == tables.goal or not _spread(tables, state, io, env)


ATTACK_TREE = Rules("attack_tree", _reset, _step, ("taken",))


def searched_path(network: Network, target: str, simulations: int, seed: int) -> list[Way]:
    """The ways that UCT needed for the target, or none if it did not get there."""
    graph, mix = AttackGraph(network), AttackerMix.of(network)
    problem = graph.to_each(np.array([name == target for name in network.hosts]))
    solver, goal = problem.solver, graph.root.item(graph.host_numbers[target])
    if not solver.reaches(goal):
        return []
    tables = Tables(solver.graph, solver.cost, problem.ways[:, 0] == NO_WAY, goal, *np.array([mix.shares, mix.efforts]))

    def new_state(size: int) -> Any:
        return State(np.zeros((size, len(solver.lower.distance)), np.int64), np.zeros(size))

    simulation = Simulation(ATTACK_TREE, tables, new_state, 1, len(solver.cost), (0,), _MOST_STEPS, network.name)
    live = Batch(simulation, autoreset=Autoreset.NEVER)
    io, search = live.reset(seed), planner(live, simulations=simulations, seed=seed)
    while not (io.terminated[0] or io.truncated[0]):
        live.step([search.act()])
    if live.state.supporter[0, goal] == _LACKING:
        return []
    steps = supporting_steps(solver.graph, solver.scratch._replace(supporter=live.state.supporter[0]), goal)
    return [graph.ways[way] for way in problem.ways_of(steps)]
