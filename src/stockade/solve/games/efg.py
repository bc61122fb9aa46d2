"""Reads Gambit's extensive-form files."""

import io
import re
from pathlib import Path
from typing import NamedTuple

from stockade.core.errors import InputError, listing, quote
from stockade.core.files import read_limited
from stockade.solve.games.tree import CHANCE, TreeBuilder

MAX_BYTES = 64 << 20

# A text in quotes, a brace, a quote that is never closed, or a word. Commas count as spaces.
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}"]|[^\s{}",]+', re.S)
_ESCAPE = re.compile(r'\\(["\\])')
_WHOLE = re.compile(r"[0-9]{1,18}")
_DECIMAL = r"(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?"
_NUMBER = re.compile(rf"([+-]?{_DECIMAL})(?:/({_DECIMAL}))?")


class _Set(NamedTuple):
    name: str
    actions: tuple[str, ...]
    probabilities: tuple[float, ...]
    typed: tuple[str, ...]
    place: int


class _Outcome(NamedTuple):
    payoffs: tuple[float, ...]
    place: int


def read_efg(path: Path, max_nodes: int) -> TreeBuilder:
    # Only labels can hold other characters than ASCII, so a wrong encoding changes no number.
    text = io.TextIOWrapper(io.BytesIO(read_limited(path, MAX_BYTES)), "utf-8-sig", "replace").read()
    return _Reader(text, path, max_nodes).read()


class _Reader:
    def __init__(self, text: str, path: Path, max_nodes: int) -> None:
        self.text, self.path = text, path
        self.builder = TreeBuilder(max_nodes, str(path), self.line_of)
        self.sets: dict[tuple[int, int], _Set] = {}
        self.outcomes: dict[int, _Outcome] = {}
        self.matches = _TOKEN.finditer(text)
        self.token, self.place = "", 0  # The token is empty at the end of the file.
        self.take()

    def read(self) -> TreeBuilder:
        self.header()
        while not self.builder.complete:
            self.node()
        if self.token:
            raise self.error(
                f"{quote(self.token)} follows the last node of the tree. Remove it, or add the action that leads to it."
            )
        return self.builder

    def header(self) -> None:
        if self.token == "NFG":
            raise self.error("'NFG' marks a game in strategic form. Save it in extensive form, which starts with EFG.")
        for allowed in (("EFG",), ("2",), ("R", "D")):
            if self.token not in allowed:
                raise self.expected("the heading EFG 2 R", "Is this a Gambit extensive-form file, saved as UTF-8?")
            self.take()
        self.builder.name = self.label("the game's title") or self.path.stem
        self.builder.place, players = self.place, []
        self.open("the list of players")
        while not self.skip("}"):
            players.append(self.label("a player's name"))
        if len(players) != 2:
            shown = f" ({listing(map(quote, players))})" if players else ""
            raise self.builder.refusal(f"Only games of two players can be solved, and this has {len(players)}{shown}.")
        self.builder.players = (players[0] or "Player 1", players[1] or "Player 2")
        self.optional_label()

    def node(self) -> None:
        kind, self.builder.place = self.token, self.place
        if kind not in ("c", "p", "t"):
            raise self.expected("a node", "Each action needs one after it, which starts with c, p or t.")
        self.take()
        self.label("the node's name")
        if kind == "t":
            self.outcome()
            return self.builder.end()
        mover = CHANCE if kind == "c" else self.player()
        found = self.information_set(mover)
        self.outcome()
        if mover == CHANCE:
            self.builder.chance(found.probabilities, found.typed)
        else:
            self.builder.decision(mover, found.name, found.actions)

    def player(self) -> int:
        if not (_WHOLE.fullmatch(self.token) and int(self.token) in (1, 2)):
            raise self.expected("a player's number", "Write 1 or 2.")
        return int(self.take()) - 1

    def information_set(self, mover: int) -> _Set:
        place, number = self.place, self.whole("the number of an information set")
        label, known = self.optional_label(), self.sets.get((mover, number))
        if not self.skip("{"):
            if known is None:
                raise self.error(f"Information set {number} has no actions yet. List them in braces here.", place)
            return known
        actions, probabilities, typed = [], [], []
        while not self.skip("}"):
            actions.append(self.label("an action's name"))
            if mover == CHANCE:
                typed.append(self.token)
                probabilities.append(self.number("a probability"))
        # Labels need be neither present nor unique, so the number is part of the name.
        name = f"{number}: {label}" if label else str(number)
        found = _Set(name, tuple(actions), tuple(probabilities), tuple(typed), place)
        if known and (known.actions, known.probabilities) != (found.actions, found.probabilities):
            raise self.error(
                f"Information set {number} has the actions {_described(found)}, but on line "
                f"{self.line_of(known.place)} {_described(known)}. Make them the same, or give it another number.",
                place,
            )
        return self.sets.setdefault((mover, number), found)

    def outcome(self) -> None:
        place, number = self.place, self.whole("the number of an outcome (0 for none)")
        self.optional_label()
        known, start = self.outcomes.get(number), self.place
        if self.skip("{"):
            payoffs = []
            while self.token != "}":
                payoffs.append(self.number("a payoff"))
            typed = self.text[start : self.place + 1]
            self.take()
            if len(payoffs) != 2:
                raise self.error(
                    f"{quote(typed)} must hold two payoffs, not {len(payoffs)}. "
                    "Give one for each player, with no comma inside a number.",
                    start,
                )
            if not number:
                raise self.error(f"Outcome 0 means none, but has the payoffs {quote(typed)}. Number it from 1.", place)
            if known and known.payoffs != tuple(payoffs):
                raise self.error(
                    f"Outcome {number} has the payoffs {quote(typed)}, but others on line {self.line_of(known.place)}. "
                    "Make them the same, or give it another number.",
                    place,
                )
            known = self.outcomes.setdefault(number, _Outcome(tuple(payoffs), place))
        if known:
            self.builder.pay(*known.payoffs)
        elif number:
            raise self.error(f'Outcome {number} has no payoffs yet. Give them here, as in "Win" {{ 1, -1 }}.', place)

    def take(self) -> str:
        taken, match = self.token, next(self.matches, None)
        self.token, self.place = (match[0], match.start()) if match else ("", self.place)
        if self.token == '"':
            raise self.error("A quotation mark is never closed. Look for a missing one on this line or before it.")
        return taken

    def skip(self, token: str) -> bool:
        return self.token == token and bool(self.take())

    def open(self, what: str) -> None:
        if not self.skip("{"):
            raise self.expected(what, "Put it in braces.")

    def optional_label(self) -> str:
        if not self.token.startswith('"'):
            return ""
        label = self.take()[1:-1]
        return _ESCAPE.sub(r"\1", label) if "\\" in label else label

    def label(self, what: str) -> str:
        if not self.token.startswith('"'):
            raise self.expected(what, "Put it in straight double quotes, and check the braces and numbers before it.")
        return self.optional_label()

    def whole(self, what: str) -> int:
        if not _WHOLE.fullmatch(self.token):
            raise self.expected(what, "Write a whole number of at most 18 digits, with no sign.")
        return int(self.take())

    def number(self, what: str) -> float:
        match = _NUMBER.fullmatch(self.token)
        if not match or not (divisor := float(match[2] or 1)):
            raise self.expected(what, "Write a number such as 2, -0.5, 1e-3 or 1/3.")
        if not abs(number := float(match[1]) / divisor) <= 1e15:
            raise self.expected(what, "Keep numbers between -1e15 and 1e15.")
        self.take()
        return number

    def line_of(self, place: int) -> int:
        return self.text.count("\n", 0, place) + 1

    def error(self, cause: str, place: int | None = None) -> InputError:
        return InputError(cause, file=str(self.path), line=self.line_of(self.place if place is None else place))

    def expected(self, what: str, remedy: str) -> InputError:
        found = f"found {quote(self.token)}" if self.token else "the file ends"
        return self.error(f"Expected {what}, but {found}. {remedy}")


def _described(found: _Set) -> str:
    typed = found.typed or ("",) * len(found.actions)
    return listing(f"{quote(action)} {each[:40]}".strip() for action, each in zip(found.actions, typed, strict=True))
