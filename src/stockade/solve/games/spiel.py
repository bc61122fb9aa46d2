"""OpenSpiel's games, on Stockade's protocol."""

from typing import Any, NamedTuple

from stockade.core.errors import InputError
from stockade.solve.games.protocol import Chance, Decision, End, Node


class _Action(NamedTuple):
    label: str
    number: int

    def __str__(self) -> str:
        return self.label


class SpielGame:
    def __init__(self, game: Any) -> None:
        import pyspiel  # Only who has such a game has the package.

        kind = game.get_type()
        self.name = kind.long_name
        if game.num_players() != 2:
            raise InputError(f"Only games of two players can be solved, and {self.name} has {game.num_players()}.")
        if kind.chance_mode == pyspiel.GameType.ChanceMode.SAMPLED_STOCHASTIC:
            raise InputError(f"{self.name} samples its chance moves. Choose a game that lists their probabilities.")
        simultaneous = kind.dynamics == pyspiel.GameType.Dynamics.SIMULTANEOUS
        self._perfect = kind.information == pyspiel.GameType.Information.PERFECT_INFORMATION and not simultaneous
        if not (kind.provides_information_state_string or self._perfect):
            raise InputError(f"{self.name} does not say what its players know. Choose a game with information states.")
        self._game = pyspiel.convert_to_turn_based(game) if simultaneous else game

    def start(self) -> Any:
        return self._game.new_initial_state()

    def node(self, state: Any) -> Node:
        if state.is_terminal():
            return End(*state.returns())
        if state.is_chance_node():
            return Chance({_Action(str(number), number): share for number, share in state.chance_outcomes()})
        player = state.current_player()
        # In a game loaded from a file, an action's number varies between the nodes of one information set.
        actions = sorted(_Action(state.action_to_string(player, number), number) for number in state.legal_actions())
        return Decision(player, state.history_str() if self._perfect else state.information_state_string(), actions)

    def after(self, state: Any, action: _Action) -> Any:
        return state.child(action.number)
