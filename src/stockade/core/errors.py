"""The error that bad input raises, and helpers for wording it."""

import difflib
from collections.abc import Iterable, Sequence
from numbers import Integral, Real


class InputError(ValueError):
    """Input that Stockade cannot use. The message gives the place, the cause and a remedy."""

    def __init__(self, cause: str, *, file: str | None = None, line: int | None = None) -> None:
        self.cause, self.file, self.line = cause, file, line
        place = f"{file}, line {line}" if line else file
        super().__init__(f"{place}: {cause}" if place else cause)


def quote(value: object) -> str:
    """A value as it was typed, cut short and with control characters escaped."""
    text = "" if value is None else str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def listing(names: Iterable[str], most: int = 12) -> str:
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def closest(typed: str, choices: Iterable[str]) -> str | None:
    by_case = {choice.casefold(): choice for choice in choices}
    matches = difflib.get_close_matches(typed.casefold()[:200], by_case, n=1, cutoff=0.7)
    return by_case[matches[0]] if matches else None


def suggest(typed: str, choices: Iterable[str]) -> str:
    """The remedy for a name that is not among `choices`."""
    choices = list(choices)
    if match := closest(typed, choices):
        return f"Did you mean {quote(match)}?"
    return f"Choose from: {listing(choices, 20)}." if choices else "None is defined."


def one_of(kind: str, name: object, names: Sequence[str]) -> int:
    """The place of `name` among `names`."""
    if not isinstance(name, str) or name not in names:
        raise InputError(f"There is no {kind} named {quote(name)}. {suggest(str(name), names)}")
    return names.index(name)


def amount(name: str, value: object) -> float:
    """`value` as a float, if it is finite and not negative."""
    if isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) <= 1e15:
        return float(value)
    raise InputError(f"{name} must be a finite number of at least 0, not {value!r}.")


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{name} must be true or false, not {quote(value)}.")
    return value


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """`value` as an int, if it is a whole number within the bounds."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= low and (high is None or number <= high):
            return number
    bounds = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise InputError(f"{name} must be a whole number {bounds}, not {value!r}.")
