import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stockade.core.batch import new_buffers
from stockade.core.driver import choose_kernel
from stockade.core.protocols import Spaces
from stockade.core.streams import seeded_streams
from stockade.learn.buffers import Moment, Ring
from stockade.learn.neural import losses
from stockade.learn.neural.networks import Network
from stockade.learn.returns import lambda_returns, n_step_returns
from stockade.learn.settings import NeuralSettings, TabularSettings
from stockade.learn.tabular import TABULAR, new_table


def test_termination_drops_the_next_value_and_truncation_keeps_it():
    rewards, values = np.array([1.0, 2, 4, 8]), np.array([10.0, 20, 30, 40])
    discounts, ended = np.array([0.5, 0.5, 0, 0.5]), np.array([False, True, True, False])
    assert lambda_returns(rewards, discounts, ended, values, 1.0).tolist() == [1 + 0.5 * 12, 2 + 10, 4, 8 + 20]
    assert np.transpose(n_step_returns(rewards, discounts, ended, 2)).tolist() == [[2, 0.25, 2], [2, 0.5, 1], [4, 0, 1]]


@given(st.integers(0, 10**6), st.floats(0, 1))
def test_a_lambda_return_is_a_mixture_of_n_step_returns(seed, decay):
    chance = np.random.default_rng(seed)
    rewards, values, ended = chance.normal(size=6), chance.normal(size=6), chance.random(6) < 0.25
    discounts, mixture = 0.9 * ~(ended & (chance.random(6) < 0.5)), 0.0
    for steps in range(1, 7):
        total, discount, taken = (each[0] for each in n_step_returns(rewards, discounts, ended, steps))
        mixture += decay ** (steps - 1) * (1 - decay if steps < 6 else 1) * (total + discount * values[taken - 1])
    assert lambda_returns(rewards, discounts, ended, values, decay)[0] == pytest.approx(mixture)


@pytest.mark.parametrize("count", [1, 2, 7, 50])
def test_sampling_follows_the_weights_and_never_draws_a_zero(count):
    chance = np.random.default_rng(count)
    weights = chance.random(count) * (np.arange(count) % 3 == (count > 1))
    rolls = np.vstack([chance.random((40_000, 2), np.float32), [[0, 0], [1 - 2**-24] * 2]])
    drawn = np.asarray(losses.sample(jnp.tile(weights, (len(rolls), 1)), rolls))
    assert weights[drawn].all()
    assert np.bincount(drawn, minlength=count) / len(drawn) == pytest.approx(weights / weights.sum(), abs=0.008)


def test_losses_on_fixed_numbers():
    surrogate = losses.clipped_surrogate(jnp.log(jnp.array([2, 2, 0.5, 0.5])), jnp.array([1, -1, 1, -1]), 0.2)
    assert surrogate.tolist() == pytest.approx([-1.2, 2, -0.5, 0.8])
    mask = jnp.array([True, True, False])
    assert losses.entropy(losses.log_policy(jnp.array([3.0, 3, 99]), mask)) == pytest.approx(np.log(2))
    assert losses.duelling(jnp.array([1.0, 3, 99]), jnp.array(10.0), mask)[:2].tolist() == [9, 11]
    assert losses.next_value(jnp.array([1.0, 2, 99]), jnp.array([7.0, 5, 99]), mask) == 5


def test_replayed_windows_never_cross_the_ring_s_seam():
    ring = Ring(10, Moment(*[np.zeros(3)] * 9))
    for time in range(27):
        ring.add(Moment(*[np.full(3, time)] * 9))
    times = ring.take(ring.moments.obs, *ring.windows(4, (500,), np.random.default_rng(0)))
    assert (np.diff(times, axis=0) == 1).all() and (times.min(), times.max()) == (17, 26)


def test_the_row_network_ignores_order_and_padding():
    chance = np.random.default_rng(0)
    network = Network(Spaces((5, 8), 15), NeuralSettings(), chance)
    rows, mask, order = chance.normal(size=(5, 8)), chance.random((5, 3)) < 0.8, chance.permutation(9)

    def outputs(rows, mask):
        scores, value = network.body(jnp.array(rows), jnp.array(mask.ravel()))
        return np.where(mask, scores.reshape(mask.shape), 0), float(value)

    scores, value = outputs(rows, mask)
    padded = outputs(np.vstack([rows, chance.normal(size=(4, 8))])[order], np.pad(mask, [(0, 4), (0, 0)])[order])
    assert padded[0][np.argsort(order)][:5] == pytest.approx(scores, abs=1e-5) and padded[1] == pytest.approx(
        value, abs=1e-6
    )


@given(st.integers(0, 10**6), st.integers(1, 90), st.booleans(), st.booleans())
def test_a_table_draws_evenly_from_its_best_legal_actions(seed, actions, double, frozen):
    chance, copies = np.random.default_rng(seed), 600
    settings = TabularSettings(double=double, exploration_start=0, exploration_end=0, cells=3 * actions)
    table, io = new_table(settings, copies, actions), new_buffers(copies, 1, actions, 0, 0)
    choose_kernel(TABULAR)(None, None, io, table, 0, copies)  # The state gets row 1.
    values = chance.choice([-1e30, -2.5, -1e-30, -0.0, 0.0, 3, 7][: chance.integers(1, 8)], (1 + double, actions))
    visits, legal = chance.random(values.shape) < 0.4, np.arange(actions) == chance.integers(actions)
    legal |= chance.random(actions) < 0.3
    table.values[:, 1], table.visits[:, 1], table.learner["frozen"], io.mask[:] = values, visits, frozen, legal
    io.dice[:] = seeded_streams(range(seed, seed + copies))
    choose_kernel(TABULAR)(None, None, io, table, 0, copies)
    scores = np.where(visits.any(0) | (not frozen), values.astype(np.float32).sum(0), -np.inf)
    best = legal & (scores == scores[legal].max())
    shares = np.bincount(io.actions[:, 0], minlength=actions) / copies
    assert ((shares > 0) == best).all() and shares == pytest.approx(best / best.sum(), abs=0.09)
