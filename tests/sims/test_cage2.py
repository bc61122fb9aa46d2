"""CAGE Challenge 2 against CybORG: its published figures, episodes recorded from it, and the simulator itself."""

import json

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom, kstest

import stockade
from stockade import InputError
from stockade.sims.cage2 import tables as t
from stockade.sims.cage2 import view
from stockade.sims.cage2.attackers import ATTACKERS
from stockade.sims.cage2.world import WORLD, same
from tests.cage2 import ACTIVE, HAS_CYBORG, RECORDED, follow, fresh_episodes


def lowest(flagged, first_action, otherwise):
    return np.where(flagged.any(axis=1), first_action + flagged.argmax(axis=1), otherwise)


DECOY_CYCLE = (55, 44, 43, 51, 115, 130, 131, 61, 107, 35, 29, 102, 76, 90, 113, 120)
DEFENDERS = {
    "sleep": lambda obs, step, chance: np.zeros(len(obs), int),
    "random": lambda obs, step, chance: chance.integers(145, size=len(obs)),
    "decoy_cycle": lambda obs, step, chance: np.full(len(obs), DECOY_CYCLE[step % 16]),
    "react_restore": lambda obs, step, chance: lowest(obs[:, 2::4] + obs[:, 3::4] > 0, 132, 0),
    "react_remove": lambda obs, step, chance: lowest(obs[:, 2::4] + obs[:, 3::4] > 0, 15, 0),
    "analyse_restore": lambda obs, step, chance: lowest(
        obs[:, 2::4] * obs[:, 3::4] > 0, 132, (3, 4, 5, 9, 11, 12, 13, 14)[step % 8]
    ),
}


@pytest.fixture
def reference(samples):
    return lambda name: json.loads((samples.parent / "reference" / f"cage2_{name}.json").read_text())


@pytest.fixture(scope="module")
def recorded():
    with np.load(RECORDED) as episodes:
        return dict(episodes)


@pytest.mark.parametrize("red", ACTIVE)
@pytest.mark.parametrize("defender", DEFENDERS)
def test_every_cell_of_the_reference_is_within_sampling_error(reference, red, defender):
    agent = {"b_line": "B_lineAgent", "meander": "RedMeanderAgent"}[red]
    [cell] = (each for each in reference("reference")["results"] if (each["red"], each["policy"]) == (agent, defender))
    batch, chance = stockade.cage2_batch(40 * cell["n"], red=red), np.random.default_rng(0)
    io, bits, returns = batch.reset(0), 0, {}
    for step in range(50):
        batch.step(DEFENDERS[defender](io.obs[:, 0], step, chance))
        bits, returns[step + 1] = bits + io.obs[:, 0] / 50, io.returns[:, 0].copy()
    for steps in (30, 50):
        error = returns[steps].std() / np.sqrt(cell["n"])
        assert returns[steps].mean() == pytest.approx(cell[f"return_{steps}"]["mean"], abs=3 * error)
    # There are 624 bits in all. A rare one is far from normal, so the larger of the two errors counts.
    errors = np.maximum(bits.std(axis=0) / np.sqrt(cell["n"]), cell["obs_bit_sem"])
    assert (abs(bits.mean(axis=0) - cell["obs_bit_mean"]) <= 4 * errors + 1e-5).all()


def test_names_ports_and_decoys_are_those_probed(reference):
    facts, probes, env = reference("reference"), reference("probes"), gymnasium.make("stockade/Cage2-v0", red="sleep")
    assert (list(env.hosts), list(env.action_names)) == (facts["host_order"], facts["action_names"])
    for number, host in enumerate(env.hosts):
        opened = {}
        for decoy in t.KIND_NAMES[t.FIRST_DECOY : t.RESTORE]:
            env.reset()
            env.step(env.action(f"{decoy} {host}"))
            if ports := int(env.batch.state.decoys[0, number]):
                opened[decoy] = t.EXPLOITED_PORTS[ports.bit_length() - 1]
        assert opened == probes["decoy_adds_port"][host]
        assert t.OPEN[number].bit_count() + t.IDLE_PORTS[number] == len(set(probes["default_ports"][host]))


@pytest.mark.parametrize("red", ACTIVE)
def test_recorded_episodes_can_happen_here_step_for_step_and_at_the_same_odds(recorded, red):
    assert kstest(follow(red, recorded[red], copies=64), "uniform").pvalue > 0.01


def test_an_episode_that_cannot_happen_is_noticed(recorded):
    episode = recorded["meander"][:1, :20].copy()
    episode[0, -1, 5] ^= 1 << 18  # an alert on Op_Host0
    with pytest.raises(AssertionError, match="step 19"):
        follow("meander", episode)


@pytest.mark.skipif(not HAS_CYBORG, reason="the CybORG of CAGE Challenge 2 is not installed")
@pytest.mark.parametrize("red", ATTACKERS)
def test_new_episodes_of_cyborg_can_happen_here(red):
    ranks = follow(red, fresh_episodes(red, seed=1, erratic=4))
    assert len(ranks) == 0 if red == "sleep" else kstest(ranks, "uniform").pvalue > 0.001


def test_a_server_that_has_been_restored_can_no_longer_be_stopped():
    for first, last_reward in (("Sleep", -13.1), ("Restore Op_Server0", -3.1)):
        env = gymnasium.make("stockade/Cage2-v0", red="b_line", steps=60)
        env.reset(seed=0)
        results = [env.step(env.action(name)) for name in (first, *["Sleep"] * 59)]
        assert results[-1][1:4] == (pytest.approx(last_reward), False, True)
        assert not results[-2][3]


@settings(max_examples=40)
@given(st.sampled_from(ATTACKERS), st.integers(0, 2**32), st.lists(st.integers(0, 144), min_size=20, max_size=80))
def test_the_belief_always_holds_the_truth_and_the_key_is_the_observation(red, seed, actions):
    batch, watch = stockade.cage2_batch(red=red), view.Watch(1)
    io = batch.reset(seed)
    for action in actions:
        watch.look(io.obs[:, 0], io.steps)
        tally = watch.belief.tally[0]
        worlds = watch.belief.worlds[0, tally["steps"] & 1, : tally["worlds"]]
        assert (worlds == batch.state.worlds[0]).sum() == 1 and not tally["surprises"]
        watch.played[:] = action
        batch.step([action])
        assert io.keys.item() == sum(int(bit) << (place ^ 3) for place, bit in enumerate(io.obs[0, 0]))


def test_the_belief_is_the_share_of_episodes_that_looked_the_same():
    size, watched, uncertain = 20_000, 100, set()
    batch, watch = stockade.cage2_batch(size), view.Watch(watched)
    io, alike = batch.reset(0), np.ones((watched, size), bool)
    watch.look(io.obs[:watched, 0], io.steps[:watched])
    plan = ("DecoyFemitter User2", "DecoyFemitter Enterprise1", "Sleep", "Remove User2", "Analyse User2")
    for name in (*plan, "Sleep", "Remove Enterprise1", "Sleep", "Sleep"):
        watch.played[:] = action = t.ACTION_NAMES.index(name)
        batch.step(np.full(size, action))
        alike &= io.keys[:, 0] == io.keys[:watched]
        features, _ = watch.look(io.obs[:watched, 0], io.steps[:watched])
        worlds = batch.state.worlds
        for block, hosts in ((view.ROOT, worlds["root"]), (view.REMOVABLE, worlds["held"] & ~worlds["lasting"])):
            believed = features[:, block : block + t.HOSTS].astype(float).round(5)
            counts = alike @ (hosts[:, None] >> np.arange(t.HOSTS) & 1).astype(float)
            least, most = binom.interval(0.9999, alike.sum(axis=1, keepdims=True), believed)
            assert ((least <= counts) & (counts <= most)).all()
            uncertain |= set(believed[(believed > 0.02) & (believed < 0.98)])
    assert len(uncertain) >= 10


@pytest.mark.parametrize("field", WORLD.names)
def test_worlds_that_differ_in_any_field_are_kept_apart(field):
    one, other = np.zeros(2, WORLD).view(np.recarray)
    assert same(one, other)
    other[field] = 1
    assert not same(one, other)


def test_the_environment_shows_nothing_but_the_bits():
    seen = []
    for red in ATTACKERS:
        env = gymnasium.make("stockade/Cage2-v0", red=red, render_mode="ansi")
        start = env.reset(seed=0)
        obs, reward, _, _, info = env.step(0)
        assert info.keys() == start[1].keys() == {"action_mask"} and info["action_mask"].all()
        seen.append((start[0].tolist(), obs.tolist(), reward, env.render()))
    assert seen == [([0] * 52, [0] * 52, 0, "step 1, return 0.0")] * 3


def test_rendering_names_what_was_seen():
    env = gymnasium.make("stockade/Cage2-v0", red="b_line", render_mode="ansi")
    env.reset(seed=0)
    scanned = [env.step(0)[0] for _ in range(2)][-1].argmax() // 4
    assert env.render().splitlines()[1:] == [f"{env.hosts[scanned]}: activity scan, alert none"]


@pytest.mark.parametrize(
    ("options", "says"),
    [({"red": "bline"}, "Did you mean 'b_line'"), ({"red": None}, "Choose from"), ({"steps": 0}, "steps must be")],
)
def test_bad_options_are_named(options, says):
    with pytest.raises(InputError, match=says):
        gymnasium.make("stockade/Cage2-v0", **options)
