"""The games on which solvers are usually compared. A state is what was dealt, and the moves since."""

from collections.abc import Callable

from stockade.core.errors import whole_number
from stockade.solve.games.protocol import Chance, Decision, End, Game, Node

_Hand = tuple[tuple[str, ...], str]
_Dice = tuple[tuple[int, ...], tuple[str, ...]]


class _Poker:
    """Both players ante 1. Moves are written by their initials, and `/` marks the deal of a shared card."""

    deck: tuple[str, ...]
    bets: tuple[int, ...]  # the size of a raise, in each round
    raises: int  # the most in a round

    def start(self) -> _Hand:
        return (), ""

    def node(self, state: _Hand) -> Node:
        cards, moves = state
        rounds = moves.split("/")
        latest = rounds[-1]
        staked = 1 + sum(bet * played.count("r") for bet, played in zip(self.bets, rounds, strict=False))
        if latest.endswith("f"):
            lost = staked - self.bets[len(rounds) - 1]
            return End(-lost if len(latest) % 2 else lost)
        called = len(latest) > 1 and latest.endswith("c")
        if called and len(rounds) == len(self.bets):
            first, second = ((any(card[0] == up[0] for up in cards[2:]), "JQK".index(card[0])) for card in cards[:2])
            return End(staked * ((first > second) - (first < second)))
        if called or len(cards) < 2:
            return Chance({card: 1 / (len(self.deck) - len(cards)) for card in self.deck if card not in cards})
        player = len(latest) % 2
        actions = ["fold", "call"] if latest.endswith("r") else ["check"]
        if latest.count("r") < self.raises:
            actions.append("raise")
        return Decision(player, " ".join((cards[player], *cards[2:], moves)).strip(), actions)

    def after(self, state: _Hand, action: str) -> _Hand:
        cards, moves = state
        if action in self.deck:
            return (*cards, action), moves and moves + "/"
        return cards, moves + action[0]


class Kuhn(_Poker):
    name, deck, bets, raises = "Kuhn poker", ("J", "Q", "K"), (1,), 1


class Leduc(_Poker):
    """The suits are told apart, as in OpenSpiel, though they never matter."""

    name, deck, bets, raises = "Leduc poker", ("Jh", "Js", "Qh", "Qs", "Kh", "Ks"), (2, 4), 2


class LiarsDice:
    """Each player rolls one die. The bid `2x3` claims that two dice show 3, and the highest face is wild."""

    name = "Liar's Dice"

    def __init__(self, sides: int = 6) -> None:
        self.sides = whole_number("sides", sides, 2, 100)
        faces = range(1, sides + 1)
        self._roll = Chance(dict.fromkeys(faces, 1 / sides))
        self._bids = {f"{count}x{face}": (count, face) for count in (1, 2) for face in faces}
        bids = list(self._bids)
        self._replies = {bid: (*bids[rank + 1 :], "liar") for rank, bid in enumerate(bids)}

    def start(self) -> _Dice:
        return (), ()

    def node(self, state: _Dice) -> Node:
        dice, moves = state
        if len(dice) < 2:
            return self._roll
        player = len(moves) % 2
        if moves and moves[-1] == "liar":
            count, face = self._bids[moves[-2]]
            true = (dice[0] in (face, self.sides)) + (dice[1] in (face, self.sides)) >= count
            return End(1 if true == (player == 0) else -1)  # `player` made the bid.
        actions = self._replies[moves[-1]] if moves else list(self._bids)
        return Decision(player, " ".join((str(dice[player]), *moves)), actions)

    def after(self, state: _Dice, action: int | str) -> _Dice:
        dice, moves = state
        return ((*dice, action), moves) if isinstance(action, int) else (dice, (*moves, action))


BUILT_IN: dict[str, Callable[[], Game]] = {"kuhn": Kuhn, "leduc": Leduc, "liars-dice": LiarsDice}
