"""Tree search, on problems whose answers are known."""

import functools
import itertools

import gymnasium
import numpy as np
import pytest

import stockade
from stockade import InputError
from stockade.core.batch import Batch
from stockade.core.driver import Autoreset
from stockade.network.assets import Assets
from stockade.network.incident import load_incident
from stockade.sims.recovery.simulations import Estate
from stockade.solve.best_return import best_return
from tests.board_games import LINES, machine, tic_tac_toe
from tests.networks import CLINIC, build

END = -1


def deal(*states):
    """Each is a state and what the two seats see of it."""
    return {(0, None, None): [(1 / len(states), state, 0, 0, *seen) for state, *seen in states]}


def started(live, seed=0):
    live.reset(seed)
    return live


@functools.cache
def minimax(mine, theirs):
    if any(theirs & line == line for line in LINES):
        return -1
    return max((-minimax(theirs, mine | 1 << n) for n in range(9) if not (mine | theirs) >> n & 1), default=0)


@pytest.mark.parametrize("method", ["uct", "discounted-uct"])
def test_it_plays_tic_tac_toe_without_a_mistake(method):
    live, chance = tic_tac_toe(), np.random.default_rng(0)
    planner = stockade.planner(live, method, simulations=20_000, **{"memory": 0.9999} if method != "uct" else {})
    for game in range(12):
        io = live.reset(game)
        while not io.terminated[0]:
            *marks, mover = live.state.cells[0].tolist()
            joint, mine, theirs = planner.act(), marks[mover], marks[1 - mover]
            assert -minimax(theirs, mine | 1 << joint[mover]) == minimax(mine, theirs) and joint[1 - mover] == 9
            joint[mover] = chance.choice(np.flatnonzero(io.mask[0, mover]))
            live.step([joint])


@pytest.mark.parametrize("seed", range(8))
def test_uct_finds_the_value_of_a_random_decision_process(seed):
    chance, moves = np.random.default_rng(seed), deal((1, 1, 0))
    odds, rewards = chance.dirichlet([0.5] * 4, (4, 3)), chance.random((4, 3))
    for state, action in np.ndindex(4, 3):
        moves[state + 1, action, None] = [
            (odds[state, action, n], n + 1, rewards[state, action], 0, n, 0) for n in range(4)
        ]
    worth = np.zeros((4, 3))
    for _ in range(3):
        worth = rewards + 0.9 * odds @ worth.max(axis=1)
    planner = stockade.planner(started(machine(moves, 3, steps=3)), simulations=60_000, discount=0.9, exploration=0.3)
    assert worth[0, planner.act()[0]] > worth[0].max() - 0.02
    assert planner.options[0].values[0] == pytest.approx(worth[0].max(), abs=0.03)


@pytest.mark.parametrize(("method", "choice"), [("uct", 0), ("discounted-uct", 1)])
def test_only_discounted_uct_keeps_up_with_a_change(method, choice):
    arms = {(1, arm, None): [(1, END, 1 - arm, 0, 0, 0)] for arm in range(2)}
    live = started(machine(deal((1, 0, 0)) | arms, 2))
    planner = stockade.planner(live, method, simulations=5_000)
    assert planner.act()[0] == 0
    live.simulation.tables.values[1, :2, 2, 0, 2] = 0, 1
    planner.searcher.run(0, live.buffers.mask[0, 0], 1_000)
    assert planner.searcher.options(0).actions[0] == choice


def tiger():
    """Actions: listen, or open the door of state 1 or 2."""
    moves = deal((1, 0, 0), (2, 0, 0))
    for state in (1, 2):
        moves[state, 0, None] = [(0.85, state, -1, 0, state, 0), (0.15, state, -1, 0, 3 - state, 0)]
        moves |= {(state, door, None): [(1, END, -100 if door == state else 10, 0, 0, 0)] for door in (1, 2)}
    return machine(moves, 3, steps=40)


def test_pomcp_listens_for_the_tiger_until_it_is_sure_enough():
    live, leads = tiger(), set()
    planner = stockade.planner(live, "pomcp", simulations=30_000, particles=4_000, horizon=8, exploration=0.5)
    for episode in range(10):
        io, lead = live.reset(episode), 0
        while not io.terminated[0]:
            action, lead = planner.act(), lead + {0: 0, 1: 1, 2: -1}[io.obs[0, 0, 0]]
            believed = (planner.belief.worlds.state.cells[:, 0] == 1).mean()
            assert believed == pytest.approx(1 / (1 + (15 / 85) ** lead), abs=0.06) and not planner.belief.lost
            # With a lead of 2, opening and listening are worth nearly the same.
            assert action in {0: [0], 1: [0], 2: [0, 1 + (lead > 0)]}.get(abs(lead), [1 + (lead > 0)])
            leads.add(abs(lead))
            live.step([[action, 3]])
    assert leads >= {0, 1, 2}


@pytest.mark.parametrize("method", ["pomcp", "ismcts"])
def test_a_belief_planner_cannot_see_the_truth(method):
    weighed = []
    for state in (1, 2):
        live = started(tiger())
        live.state.cells[0, 0] = state
        planner = stockade.planner(live, method, simulations=500)
        planner.act()
        weighed.append(np.array(planner.options[0]))
    assert (weighed[0] == weighed[1]).all()


@pytest.mark.parametrize(("informed", "method", "choice"), [(1, "ismcts", 0), (0, "ismcts", 1), (1, "pomcp", 1)])
def test_information_set_search_allows_for_what_the_other_knows(informed, method, choice):
    """The first seat takes 0.2, or hides behind a coin's choice of door. It wins 1 unless the second finds it."""
    moves = deal((1, 0, 0), (2, 0, 0))
    for coin in (1, 2):
        moves[coin, 0, None], moves[coin, 1, None] = (
            [(1, END, 0.2, -0.2, 0, 0)],
            [(1, coin + 2, 0, 0, 0, coin * informed)],
        )
        moves |= {(coin + 2, None, door): [(1, END, missed := door != coin - 1, -missed, 0, 0)] for door in (0, 1)}
    assert stockade.planner(started(machine(moves, 2)), method, simulations=5_000).act() == choice


@pytest.mark.parametrize("seed", range(10))
def test_a_team_shares_out_the_prizes(seed):
    """Each of two agents visits two of five places. Against a random partner, both would go to the same two."""
    prizes, moves = [10, 9, 4, 3, 0], deal((1, 0, 0))
    for first in itertools.product(range(5), repeat=2):
        state = 2 + 5 * first[0] + first[1]
        moves[1, *first] = [(1, state, 0, 0, 0, 0)]
        for second in itertools.product(range(5), repeat=2):
            moves[state, *second] = [(1, END, sum(prizes[each] for each in {*first, *second}), 0, 0, 0)]
    live = started(machine(moves, 5))
    planner = stockade.planner(live, "dec-mcts", simulations=2_000, horizon=2, seed=seed)
    live.step([planner.act()])
    assert live.step([planner.act()]).returns[0, 0] == 26


def test_uct_attacks_nearly_as_well_as_the_optimum():
    network = build(CLINIC.replace("count: 40", "count: 2"))
    env, returns = gymnasium.make("stockade/Attack-v0", network=network), []
    planner = stockade.planner(env, simulations=1_500, horizon=60)
    for seed in range(25):
        env.reset(seed=seed)
        rewards, over = [], False
        while not over:
            _, reward, over, _, _ = env.step(planner.act())
            rewards.append(reward)
        returns.append(sum(rewards))
    assert np.mean(returns) > best_return(network).value - 8


def test_search_of_repairs_does_not_foresee_luck():
    assets = Assets(stockade.load_network("eleven-assets"))
    estate = Estate(assets)
    scenario = estate.after(load_incident({"down": list(assets.network.hosts)[:5]}, assets))
    live, weighed = started(Batch(estate.simulation(scenario), autoreset=Autoreset.NEVER)), []
    for luck in (1, 2):
        live.state.clock["luck"] = luck
        planner = stockade.planner(live, simulations=300)
        planner.act()
        weighed.append(np.array(planner.options[0]))
    assert (weighed[0] == weighed[1]).all() and len(set(weighed[0][1])) > 1


def test_the_seed_decides_and_the_environment_is_left_alone():
    live = started(tic_tac_toe())
    before, visits = live.snapshot(), []
    for seed in (1, 1, 2):
        planner = stockade.planner(live, seed=seed)
        planner.act()
        visits.append(planner.options[0].visits.tolist())
    assert visits[0] == visits[1] != visits[2] and sum(visits[0]) == 1_000
    assert all(
        (a == b).all() for a, b in zip((*before.state, *before.buffers), (*live.state, *live.buffers), strict=True)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "ucb"}, "no method named 'ucb'"),
        ({"simulations": 0}, "simulations must be a whole number"),
        ({"discount": 1.5}, "discount must be above 0 and at most 1"),
        ({"horizon": float("nan")}, "horizon must be a finite number"),
        ({"particles": 5}, "no option of uct named 'particles'"),
        ({"method": "pomcp", "seat": 2}, "seat must be a whole number from 0 to 1"),
        ({"env": 1}, "env must be a whole number from 0 to 0"),
        ({}, r"Call reset\(\)"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        stockade.planner(tic_tac_toe(), **options).act()


def test_other_misuse_is_named():
    with pytest.raises(InputError, match="Stockade's own environments"):
        stockade.planner(gymnasium.make("CartPole-v1"))
    live = started(tiger())
    live.step([[0, 3]])
    with pytest.raises(InputError, match="every step"):
        stockade.planner(live, "pomcp").act()
