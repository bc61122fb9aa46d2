"""Cassandra's `.POMDP` format. A later entry overrides an earlier one, and what is not given is 0."""

import math
import re
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from scipy.sparse import csr_array

from stockade.core.errors import InputError, quote, suggest
from stockade.core.files import read_limited
from stockade.solve.pomdp.model import Numbers, Pomdp

MAX_BYTES, MAX_CELLS = 32 << 20, 50_000_000
_MAX_WRITES = 40 * MAX_CELLS  # Each entry with a `*` may write a whole table.
_TOLERANCE = 1e-4  # Files round their probabilities.

_TOKEN = re.compile(r"[^\s:]+|:")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?", re.IGNORECASE)
_COUNT = re.compile(r"[0-9]{1,9}")
_SETS = ("states", "actions", "observations")
_AXES = {
    "t": ("actions", "states", "states"),
    "o": ("actions", "states", "observations"),
    "r": ("actions", "states", "states", "observations"),
}
_KEYS = ("discount", "values", *_SETS, "start", "start include", "start exclude", *_AXES)


def read_pomdp(path: Path) -> Pomdp:
    # Names are ASCII, so another encoding can only spoil a comment.
    return parse_pomdp(read_limited(path, MAX_BYTES).decode("utf-8-sig", "replace"), str(path))


def parse_pomdp(text: str, file: str) -> Pomdp:
    return _Reader(text, file).read()


class _Reader:
    def __init__(self, text: str, file: str) -> None:
        self.file, self.at, self.writes = file, 0, 0
        self.words: list[str] = []
        self.lines: list[int] = []
        for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
            self.words += _TOKEN.findall(line.partition("#")[0])
            self.lines += [number] * (len(self.words) - len(self.lines))
        self.settings: dict[str, Any] = {}
        self.sizes: dict[str, int] = {}
        self.names: dict[str, dict[str, int]] = {}
        self.tables: dict[str, Numbers] = {}
        self.row_lines: dict[str, Any] = {}

    def read(self) -> Pomdp:
        while self.at < len(self.words):
            if not (key := self._key()):
                wanted = "discount, values, states, actions, observations, start, T, O or R"
                self._fail(f"{quote(self.words[self.at])} is out of place. Expected {wanted}, and a colon.")
            if key not in _AXES and (key in self.sizes or key.split()[0] in self.settings):
                self._fail(f"`{key}` is given twice. Keep one.")
            self.at += len(key.split()) + 1
            if key in _SETS:
                self._set(key)
            elif key in ("discount", "values"):
                self.settings[key] = self._discount() if key == "discount" else self._values()
            else:
                self._open_tables()
                self._entry(key) if key in _AXES else self._start(key)
        self._open_tables()
        return self._model()

    def _key(self) -> str | None:
        first, second, third, *_ = [*self.words[self.at : self.at + 3], "", "", ""]
        key = (first if second == ":" else f"{first} {second}" if third == ":" else "").lower()
        return key if key in _KEYS else None

    def _list(self) -> range:
        """The places of the words up to the next key."""
        first = self.at
        while self.at < len(self.words) and not self._key():
            if self.words[self.at] == ":":
                self._fail(f"{quote(self.words[self.at - 1])} is not a key. {suggest(self.words[self.at - 1], _KEYS)}")
            self.at += 1
        return range(first, self.at)

    def _set(self, key: str) -> None:
        words = [self.words[place] for place in self._list()]
        counted = len(words) == 1 and _COUNT.fullmatch(words[0])
        self.names[key] = {} if counted else {name: number for number, name in enumerate(words)}
        self.sizes[key] = int(words[0]) if counted else len(words)
        if not self.sizes[key] or (not counted and (len(self.names[key]) < len(words) or "*" in words)):
            self._fail(f"`{key}` needs a count of at least 1, or a list of different names.", self.at - 1)

    def _discount(self) -> float:
        if not 0 <= (discount := self._numbers(1).item()) < 1:
            typed = quote(self.words[self.at - 1])
            self._fail(f"the discount {typed} must be from 0 to below 1, or the value may be infinite.", self.at - 1)
        return discount

    def _values(self) -> str:
        if (word := self._next()).lower() not in ("reward", "cost"):
            self._fail(f"`values` must be reward or cost, not {quote(word)}.", self.at - 1)
        return word.lower()

    def _open_tables(self) -> None:
        if self.tables:
            return
        if missing := [key for key in ("discount", *_SETS) if key not in self.sizes | self.settings]:
            self._fail(
                f"`{missing[0]}:` is missing. A POMDP file starts with discount, states, actions and observations."
            )
        for key in ("t", "o"):
            self.tables[key] = np.zeros(self._within_limit([self.sizes[axis] for axis in _AXES[key]]))
            self.row_lines[key] = np.zeros(self.tables[key].shape[:2], np.int64)
        self.tables["r"] = np.zeros((1, 1, 1, 1))  # An axis grows once a reward depends on it.

    def _within_limit(self, shape: list[int]) -> list[int]:
        if math.prod(shape) > MAX_CELLS:
            self._fail(
                f"the model is too large: a table needs {math.prod(shape):,} cells, and the limit is {MAX_CELLS:,}."
            )
        return shape

    def _start(self, key: str) -> None:
        first, states = self.at, self.sizes["states"]
        places, start = self._list(), np.zeros(states)
        words = [self.words[place] for place in places]
        names_a_state = len(words) == 1 and _COUNT.fullmatch(words[0]) and (states, words) != (1, ["1"])
        if key == "start" and [word.lower() for word in words] == ["uniform"]:
            start[:] = 1
        elif key == "start" and all(map(_NUMBER.fullmatch, words)) and not names_a_state:
            self.at = first
            start = self._chances(states)
            if abs(start.sum() - 1) > _TOLERANCE:
                self._fail(f"the probabilities of `start` sum to {start.sum():.6g}, not 1.", first)
        else:
            for place in places:
                start[self._index("states", place)] = 1
            start = 1 - start if key == "start exclude" else start
        if not start.any():
            self._fail("`start` leaves no state to start in.", first - 1)
        self.settings["start"] = start / start.sum()

    def _entry(self, key: str) -> None:
        axes, index, line = _AXES[key], list[Any](), self.lines[self.at - 1]
        while not index or (len(index) < len(axes) and self.words[self.at : self.at + 1] == [":"]):
            self.at += bool(index)
            self._next()
            index.append(self._index(axes[len(index)], self.at - 1))
        shape, word = (
            [self.sizes[axis] for axis in axes[len(index) :]],
            "".join(self.words[self.at : self.at + 1]).lower(),
        )
        if key == "r":
            if len(index) < 2:
                self._fail("`R` needs at least an action and a state, as in `R: a : s : * : * 1`.")
            needed = [
                self.sizes[axis] if at >= len(index) or index[at] != slice(None) else 1 for at, axis in enumerate(axes)
            ]
            if (grown := self._within_limit(np.maximum(needed, self.tables[key].shape).tolist())) != list(
                self.tables[key].shape
            ):
                self.tables[key] = np.broadcast_to(self.tables[key], grown).copy()
            values = self._numbers(math.prod(shape)).reshape(shape)
        else:
            self.row_lines[key][tuple(index[:2])] = line
            values = (
                self._shorthand(key, word, shape)
                if word in ("uniform", "identity", "reset")
                else self._chances(math.prod(shape)).reshape(shape)
            )
        self.writes += self.tables[key][tuple(index)].size
        if self.writes > _MAX_WRITES:
            self._fail(f"the entries with `*` write more than {_MAX_WRITES:,} cells, which is the limit.", self.at - 1)
        self.tables[key][tuple(index)] = values

    def _shorthand(self, key: str, word: str, shape: list[int]) -> Numbers:
        self.at += 1
        if word == "uniform" and shape:
            return np.full(shape[-1], 1 / shape[-1])
        if word == "identity" and len(shape) == 2 and shape[0] == shape[1]:
            return np.eye(shape[0])
        if word == "reset" and key == "t" and shape:
            return self.settings.get("start", np.full(shape[-1], 1 / shape[-1]))
        self._fail(f"`{word}` cannot stand here. Give numbers.", self.at - 1)

    def _index(self, axis: str, place: int) -> Any:
        word, names = self.words[place], self.names[axis]
        if word == "*" or word in names:
            return names.get(word, slice(None))
        if _COUNT.fullmatch(word) and int(word) < self.sizes[axis]:
            return int(word)
        if len(alike := [number for name, number in names.items() if name.casefold() == word.casefold()]) == 1:
            return alike[0]
        remedy = suggest(word, names) if names else f"They run from 0 to {self.sizes[axis] - 1}."
        self._fail(f"{quote(word)} is not one of the {axis}. {remedy}", place)

    def _chances(self, count: int) -> Numbers:
        numbers = self._numbers(count)
        if (wrong := np.flatnonzero((numbers < 0) | (numbers > 1 + _TOLERANCE))).size:
            place = self.at - count + wrong[0]
            self._fail(f"{quote(self.words[place])} is not a probability. Write a number from 0 to 1.", place)
        return numbers

    def _numbers(self, count: int) -> Numbers:
        words = self.words[self.at : self.at + count]
        for place, word in enumerate(words):
            if not _NUMBER.fullmatch(word) or abs(float(word)) > 1e15:
                wanted = f"number {place + 1:,} of {count:,}" if count > 1 else "a number"
                self._fail(
                    f"{quote(word)} stands where {wanted} should be. Write it like 0.25, up to 1e15.", self.at + place
                )
        self.at += count
        if len(words) < count:
            self._fail(f"the file ends after {len(words):,} of {count:,} numbers. Is it cut short?")
        return np.array(list(map(float, words)))

    def _next(self) -> str:
        if self.at >= len(self.words):
            self._fail("the file ends in the middle of an entry. Is it cut short?")
        self.at += 1
        return self.words[self.at - 1]

    def _model(self) -> Pomdp:
        names = {axis: list(self.names[axis] or map(str, range(self.sizes[axis]))) for axis in _SETS}
        for key in ("t", "o"):
            sums = self.tables[key].sum(axis=-1, keepdims=True)
            for action, state, _ in np.argwhere(abs(sums - 1) > _TOLERANCE)[:1]:
                entry = f"{key.upper()}: {names['actions'][action]} : {names['states'][state]}"
                cause = f"the probabilities of `{entry}` sum to {sums[action, state, 0]:.6g}, not 1."
                raise InputError(cause, file=self.file, line=int(self.row_lines[key][action, state]) or None)
            self.tables[key] /= sums
        moves, signals, states = self.tables["t"], self.tables["o"], self.sizes["states"]
        paid = np.broadcast_to(self.tables["r"], (*moves.shape, self.tables["r"].shape[-1]))
        weights = signals if paid.shape[-1] > 1 else np.ones((*signals.shape[:2], 1))
        rewards, costs = np.einsum("ast,atz,astz->as", moves, weights, paid), self.settings.get("values") == "cost"
        start = self.settings.get("start", np.full(states, 1 / states))
        by_arrival = np.ascontiguousarray(signals.swapaxes(1, 2))
        return Pomdp(
            names["actions"],
            self.settings["discount"],
            start,
            list(map(csr_array, moves)),
            by_arrival,
            -rewards if costs else rewards,
            costs,
        )

    def _fail(self, cause: str, place: int | None = None) -> NoReturn:
        line = self.lines[min(self.at if place is None else place, len(self.lines) - 1)] if self.lines else 1
        raise InputError(cause, file=self.file, line=line)
