"""Building the flat arrays that compiled rules read."""

from collections.abc import Iterable

import numpy as np


def record(**fields: str) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


class Lists:
    """Lists of whole numbers laid end to end, each as its length and then its items. The empty one starts at 0."""

    def __init__(self) -> None:
        self.numbers = [0]
        self._starts: dict[tuple[int, ...], int] = {(): 0}

    def __call__(self, items: Iterable[int]) -> int:
        """Where this list starts. It is added unless it is there."""
        key = tuple(items)
        if key not in self._starts:
            self._starts[key] = len(self.numbers)
            self.numbers += [len(key), *key]
        return self._starts[key]
