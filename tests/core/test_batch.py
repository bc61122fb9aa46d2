import numpy as np
import pytest
from scipy import stats

import stockade
from stockade import InputError
from stockade.core.driver import Autoreset
from stockade.core.files import write_atomically
from stockade.core.streams import seeded_streams, uniform
from stockade.sims.intrusion.scripted import RANDOM


def history(batch, steps=300):
    return np.array([batch.step(batch.choose(RANDOM, None)).rewards[:, 0].copy() for _ in range(steps)])


def started(size, seed, **options):
    batch = stockade.attack_batch("enterprise-12", size, pool=5, **options)
    batch.reset(seed)
    return batch


def test_an_environment_depends_on_its_own_seed_alone():
    whole = history(started(7, 10))
    assert np.array_equal(whole, history(started(7, 10, threads=3)))
    assert np.array_equal(whole[:, 4:6], history(started(2, 14)))
    assert not np.array_equal(whole[:, 0], whole[:, 1])


def test_a_snapshot_replays_with_luck_and_branches_without():
    batch = started(4, 0)
    history(batch, 20)
    saved, obs = batch.snapshot(), batch.buffers.obs.copy()
    future = history(batch)
    batch.restore(saved, luck=True)
    assert np.array_equal(history(batch), future)
    batch.restore(saved)
    assert np.array_equal(batch.buffers.obs, obs)
    assert not np.array_equal(history(batch), future)
    with pytest.raises(InputError, match="same network"):
        stockade.attack_batch("clinic", 4).restore(saved)


@pytest.mark.parametrize("actions", [[-1, 0], [0, 10**9], [0.0, 1.0], [0], [[0, 0]]])
def test_a_bad_action_raises_and_changes_nothing(actions):
    batch = started(2, 0)
    with pytest.raises(InputError):
        batch.step(actions)
    assert not batch.buffers.steps.any()


@pytest.mark.parametrize(
    ("mode", "counts"),
    [(Autoreset.SAME_STEP, [1, 0, 1, 0]), (Autoreset.NEXT_STEP, [1, 2, 0, 1]), (Autoreset.NEVER, [1, 2, 3, 4])],
)
def test_truncation_and_resets(mode, counts):
    batch = started(1, 0, step_limit=2, autoreset=mode)
    seen = [(io.steps[0], io.truncated[0], io.terminated[0]) for io in map(batch.step, [[0]] * 4)]
    assert [steps for steps, _, _ in seen] == counts
    assert [flags for _, *flags in seen[:2]] == [[False, False], [True, False]]


def test_neighbouring_seeds_give_unrelated_uniform_draws():
    streams = seeded_streams(range(4000))
    with np.errstate(over="ignore"):
        first, second = ([uniform(streams, index) for index in range(4000)] for _ in range(2))
    assert stats.kstest(first, "uniform").pvalue > 0.001
    assert np.abs(np.corrcoef([first[:-1], first[1:], second[:-1]]) - np.eye(3)).max() < 0.06


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    write_atomically(tmp_path / "file", "old")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(InputError, match="No space left"):
        write_atomically(tmp_path / "file", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
