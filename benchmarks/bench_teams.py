"""Team learners on a public particle task, in which three agents must spread over three landmarks."""

import statistics
import tempfile

import stockade
from benchmarks.harness import Row, long_benchmark

SPREAD, SEEDS = "mpe2.simple_spread_v4", 3


@long_benchmark
def particles():
    for algo, continuous, horizon in (("mappo", False, 120_000), ("maddpg", True, 60_000), ("maddpg", False, 60_000)):
        options = {"env_args": {"continuous_actions": continuous}, "settings": {"horizon": horizon}}
        with tempfile.TemporaryDirectory() as folder:
            training = stockade.train(SPREAD, folder, algo=algo, seeds=SEEDS, **options)
            scores = stockade.evaluate(folder, episodes=200).policies
        seconds = statistics.median(each.seconds for each in training.seeds)
        yield Row(
            f"`simple_spread` return, {algo}, {'continuous' if continuous else 'discrete'}, {horizon:,} steps",
            f"{scores['learned'].mean}, {seconds:.0f} s a seed",
            f"random: {scores['random'].mean}",
        )
