"""Search for the scripted attacker's weights, so that it is a fair baseline. Run `python -m benchmarks.tune_script`.

The score is the geometric mean of the cost to take every target. Its networks have seeds from 9000, which no other
benchmark uses.
"""

from dataclasses import asdict

import numpy as np

import stockade
from stockade.sims.intrusion.scripted import SCRIPTED, Script, new_notebook

MIX = {
    "enterprise-15": 2,
    "enterprise-40": 2,
    "enterprise-200": 4,
    "small": 0.5,
    "medium": 0.5,
    "large-gen": 0.5,
    "huge-gen": 0.5,
}


def score(batches, script, seed):
    logs = []
    for batch in batches:
        batch.seed(seed)
        batch.play(SCRIPTED, new_notebook(batch, script))
        logs.append(np.log(batch.state.seats["spent"]).mean())
    return float(np.exp(np.average(logs, weights=list(MIX.values()))))


def main():
    batches = [stockade.attack_batch(name, 512, pool=128, seed=9000, observe=False, threads=2) for name in MIX]
    chance, names = np.random.default_rng(0), list(asdict(Script()))
    mean = np.log(list(asdict(Script()).values()))
    spread = np.ones(len(names))
    print(f"present weights: {score(batches, Script(), 10**6):.1f}")
    for generation in range(16):  # the cross-entropy method
        trials = chance.normal(mean, spread, (40, len(names)))
        scores = [score(batches, Script(*np.exp(trial)), 1000 * generation) for trial in trials]
        elite = trials[np.argsort(scores)[:8]]
        mean, spread = elite.mean(axis=0), 0.7 * spread + 0.3 * elite.std(axis=0)
    found = Script(*(float(f"{weight:.2g}") for weight in np.exp(mean)))
    print(f"{found}: {score(batches, found, 10**6):.1f}")


if __name__ == "__main__":
    main()
