"""Planners that choose the next actions of a live environment."""

from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from stockade.core.batch import Batch
from stockade.core.errors import InputError, one_of, quote, whole_number
from stockade.core.streams import derive_seed
from stockade.solve.search.belief import Belief
from stockade.solve.search.searcher import Options, Searcher, Settings

_MEMORY = {"discounted-uct": 0.995, "dec-mcts": 0.995}


class Planner:
    """Call `act` before each step. Afterwards, `options` holds what each deciding seat weighed."""

    own_options: tuple[str, ...] = ()

    def __init__(self, live: Batch, env: int, seed: int) -> None:
        self.live, self.env = live, whole_number("env", env, 0, live.size - 1)
        self.chance = np.random.default_rng(derive_seed(whole_number("seed", seed, 0), "search"))
        self.options: dict[int, Options] = {}

    def act(self) -> Any:
        """One seat's action as a number, or else the joint action."""
        io = self.live.buffers
        if not self.live.started or io.steps[self.env] >= self.live.simulation.step_limit:
            raise InputError("There is no episode to plan for. Call reset() on the environment.")
        self.options = self._weigh(int(self.chance.integers(2**62)))
        actions = [int(each.actions[0]) for each in self.options.values()]
        return actions[0] if len(actions) == 1 else np.array(actions)

    def _weigh(self, seed: int) -> dict[int, Options]:
        raise NotImplementedError


class Uct(Planner):
    """It sees the true state, but not the luck to come. Agents that move at once each keep their own statistics."""

    def __init__(self, live: Batch, env: int, seed: int, method: str, settings: Settings) -> None:
        super().__init__(live, env, seed)
        self.searcher = Searcher(live.simulation, live.state, live.buffers, settings)
        self.searcher.work.terms["public"] = self.searcher.work.players["searches"] = True

    def _weigh(self, seed: int) -> dict[int, Options]:
        searcher, masks = self.searcher, self.live.buffers.mask[self.env]
        searcher.begin(range(self.env, self.env + 1), seed)
        searcher.run(seat := int(masks.any(axis=1).argmax()), masks[seat], searcher.settings.simulations)
        return {agent: searcher.options(agent) for agent in range(len(masks))}


class BeliefPlanner(Planner):
    """It reads only its seat's observations, masks and actions, and searches from worlds that agree with them.

    POMCP (Silver and Veness, 2010) takes other seats to play at random. In information-set MCTS (Cowling, Powley and
    Whitehouse, 2012) each has a tree over what it would see itself.
    """

    own_options = ("seat", "particles")

    def __init__(
        self, live: Batch, env: int, seed: int, method: str, settings: Settings, seat: int = 0, particles: int = 256
    ) -> None:
        super().__init__(live, env, seed)
        self.seat = whole_number("seat", seat, 0, live.simulation.agents - 1)
        self.belief = Belief(live.simulation, seat, whole_number("particles", particles, 1, 100_000), self.chance)
        self.searcher = Searcher(live.simulation, self.belief.worlds.state, self.belief.worlds.buffers, settings)
        self.searcher.work.players["searches"] = (np.arange(live.simulation.agents) == seat) | (method == "ismcts")

    def _weigh(self, seed: int) -> dict[int, Options]:
        io, mine = self.live.buffers, (self.env, self.seat)
        self.belief.observe(int(io.steps[self.env]), int(io.actions[mine]), io.obs[mine], io.mask[mine])
        self.searcher.begin(range(self.belief.worlds.size), seed)
        self.searcher.run(self.seat, io.mask[mine], self.searcher.settings.simulations)
        return {self.seat: self.searcher.options(self.seat)}


class Decentralised(Planner):
    """Dec-MCTS (Best et al., 2019), for seats that share their rewards, from the true state.

    In each round every agent grows its own discounted tree against the plans that the others have published. Then it
    publishes its own best plans, with odds that sharpen from round to round.
    """

    own_options = ("rounds", "plans")

    def __init__(
        self, live: Batch, env: int, seed: int, method: str, settings: Settings, rounds: int = 8, plans: int = 6
    ) -> None:
        super().__init__(live, env, seed)
        self.rounds, plans = whole_number("rounds", rounds, 1, 10_000), whole_number("plans", plans, 1, 1_000)
        self.batch = min(max(settings.simulations // (2 * rounds), 1), 10_000)  # Half go to weighing the plans.
        shape = plans, int(np.clip(settings.horizon, 1, 1_000)), self.batch
        self.searcher = Searcher(live.simulation, live.state, live.buffers, settings, plans=shape)
        self.searcher.work.players["side"] = 0

    def _weigh(self, seed: int) -> dict[int, Options]:
        searcher, masks, options = self.searcher, self.live.buffers.mask[self.env], {}
        work, searches = searcher.work, searcher.work.players["searches"]
        searcher.begin(range(self.env, self.env + 1), seed)
        work.plans[:], work.odds[:] = -1, 1
        for number in range(self.rounds):
            for agent, mask in enumerate(masks):
                searches[agent] = True
                searcher.run(agent, mask, self.batch)
                searches[agent] = False
                work.plans[agent], work.odds[agent] = self._shortlist(agent), 1
                searcher.run(agent, mask, self.batch)
                tries = np.bincount(work.drawn, minlength=work.odds.shape[1])
                means = np.bincount(work.drawn, work.returns, len(tries)) / np.maximum(tries, 1)
                means[tries == 0] = means[tries > 0].min()
                work.odds[agent] = softmax(means / (np.ptp(means) or 1) * 2.0 ** min(number + 1, 30))
                order = np.argsort(-means, kind="stable")
                options[agent] = Options(work.plans[agent, order, 0], means[order], tries[order].astype(np.float64))
        return options

    def _shortlist(self, agent: int) -> NDArray[np.int64]:
        """The best distinct sequences of the last simulations, after the likeliest plan so far."""
        work = self.searcher.work
        found = np.vstack([work.plans[agent, work.odds[agent].argmax()], work.traces[np.argsort(-work.returns)]])
        found = found[found[:, 0] >= 0]
        return np.resize(found[np.sort(np.unique(found, axis=0, return_index=True)[1])], work.plans.shape[1:])


METHODS: dict[str, Any] = {
    "uct": Uct,
    "discounted-uct": Uct,
    "pomcp": BeliefPlanner,
    "ismcts": BeliefPlanner,
    "dec-mcts": Decentralised,
}


def planner(source: Any, method: str = "uct", *, env: int = 0, seed: int = 0, **options: Any) -> Planner:
    """A planner for one of Stockade's environments, or for environment `env` of a batch or a vector environment."""
    live = getattr(getattr(source, "unwrapped", source), "batch", source)
    if not isinstance(live, Batch):
        raise InputError(f"Search needs one of Stockade's own environments or batches, not {quote(repr(source))}.")
    one_of("method", method, list(METHODS))
    kind, shared = METHODS[method], [each.name for each in fields(Settings)]
    for name in options:
        one_of(f"option of {method}", name, [*shared, *kind.own_options])
    chosen: dict[str, Any] = {"memory": _MEMORY.get(method, 1.0)} | {
        name: options.pop(name) for name in shared if name in options
    }
    return kind(live, env, seed, method, Settings(**chosen), **options)
