"""How a game is written in Python."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable


class Decision(NamedTuple):
    """Player 0 or 1 chooses. `information` is all that it knows: nodes that share it cannot be told apart."""

    player: int
    information: str
    actions: Sequence[Any]


class Chance(NamedTuple):
    probabilities: Mapping[Any, float]


class End(NamedTuple):
    """The players' payoffs. Unless it is given, the second's is minus the first's."""

    first: float
    second: float | None = None


Node = Decision | Chance | End


@runtime_checkable
class Game(Protocol):
    """A state and an action may be any value. Results name an action by its `str`."""

    def start(self) -> Any: ...

    def node(self, state: Any, /) -> Node: ...

    def after(self, state: Any, action: Any, /) -> Any:
        """The next state. It must leave `state` as it is."""
