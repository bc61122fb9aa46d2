"""Random streams for compiled code: SplitMix64, one 64-bit word an environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stockade.core.compile import rule

Streams = NDArray[np.uint64]

_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@rule
def scramble(word: Any) -> Any:
    """A one-to-one mix of 64 bits. It also works on an array of words."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@rule
def uniform(streams: Streams, index: int) -> float:
    """The next draw from [0, 1) on one stream."""
    streams[index] += _STRIDE
    return (scramble(streams[index]) >> np.uint64(11)) * 2.0**-53


@rule
def below(streams: Streams, index: int, count: int) -> int:
    return int(uniform(streams, index) * count)


def seeded_streams(seeds: Sequence[int]) -> Streams:
    """A stream for each seed. A stream depends on its own seed alone."""
    return scramble(np.array([seed % 2**64 for seed in seeds], np.uint64) + _STRIDE)


def derive_seed(seed: int, purpose: str) -> int:
    """A seed for one purpose, unrelated to those for other purposes and to neighbouring seeds."""
    return int(np.random.SeedSequence([seed, *purpose.encode()]).generate_state(1, np.uint64)[0] >> np.uint64(2))
