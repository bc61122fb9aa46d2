"""Random games, and slow ways to solve them that share no code with the product."""

import itertools
import random
from collections import defaultdict
from fractions import Fraction

import numpy as np

from stockade.solve.games import Chance, Decision, End


class RandomGame:
    """A state is a node with its children. Each player recalls its own moves, and sees some of the others."""

    def __init__(self, seed, depth=4):
        self.draws = random.Random(seed)
        self.total = self.draws.choice([0, 7])
        self.sets = ({}, {})
        self.root = self._grow(depth, ("", ""), top=True)

    def _grow(self, depth, known, top=False):
        draws = self.draws
        if not depth or (not top and draws.random() < 0.1):
            payoff = draws.uniform(-5, 5)
            return End(payoff, self.total - payoff), {}
        mover = draws.choice([0, 1, 0, 1, 2])
        actions = "abc"[: draws.choice([1, 2, 2, 2, 3])]
        if mover == 2:
            weights = [draws.randint(position == 0, 4) for position in range(len(actions))]
            node = Chance({each: Fraction(weight, sum(weights)) for each, weight in zip(actions, weights, strict=True)})
        else:
            actions = self.sets[mover].setdefault(known[mover], actions)
            node = Decision(mover, known[mover], actions)
        told = [player == mover or draws.random() < 0.2 for player in (0, 1)]
        return node, {
            action: self._grow(depth - 1, [known[player] + f"{mover}{action}" * told[player] for player in (0, 1)])
            for action in actions
        }

    def start(self):
        return self.root

    def node(self, state):
        return state[0]

    def after(self, state, action):
        return state[1][action]

    def pure_strategies(self, player):
        sets = self.sets[player]
        return [
            {name: {action: 1.0} for name, action in zip(sets, choice, strict=True)}
            for choice in itertools.product(*sets.values())
        ]


def small_games(count):
    """Games in which both players have a choice, with few enough pure strategies to try them all."""
    games = map(RandomGame, itertools.count())
    fit = (game for game in games if all(4 <= np.prod([*map(len, sets.values())]) <= 48 for sets in game.sets))
    return list(itertools.islice(fit, count))


def expected(state, strategies):
    node, children = state
    if isinstance(node, End):
        return node.first
    shares = node.probabilities if isinstance(node, Chance) else strategies[node.player][node.information]
    return sum(share * expected(children[action], strategies) for action, share in shares.items())


def plain_cfr(game, iterations, revise, power, predictive=False):
    """Recursive CFR's average strategies. `revise(regret, t)` follows each update, and iteration t weighs t^power."""

    def proportional(weights):
        total = sum(max(each, 0) for each in weights.values())
        return {action: max(each, 0) / total if total else 1 / len(weights) for action, each in weights.items()}

    def visit(state, player, own, others):
        node, children = state
        if isinstance(node, End):
            return node[player]
        shares = node.probabilities if isinstance(node, Chance) else current[node.player][node.information]
        if isinstance(node, Chance) or node.player != player:
            return sum(share * visit(children[move], player, own, others * share) for move, share in shares.items())
        values = {move: visit(children[move], player, own * share, others) for move, share in shares.items()}
        mean = sum(shares[move] * values[move] for move in shares)
        for move in shares:
            latest[node.information, move] += others * (values[move] - mean)
            totals[player][node.information][move] += time**power * own * shares[move]
        return mean

    regrets, totals = (
        [{name: dict.fromkeys(moves, 0) for name, moves in sets.items()} for sets in game.sets] for _ in "rt"
    )
    current = [{name: proportional(each) for name, each in own.items()} for own in regrets]
    for time, player in itertools.product(range(1, iterations + 1), (0, 1)):
        latest = defaultdict(float)
        visit(game.root, player, 1, 1)
        for name, own in regrets[player].items():
            own.update({move: revise(own[move] + latest[name, move], time) for move in own})
            current[player][name] = proportional({move: own[move] + predictive * latest[name, move] for move in own})
    return [{name: proportional(each) for name, each in own.items()} for own in totals]


def as_efg(game, draws):
    """The game as a file. Part of each payoff moves to inner nodes, and some repeated descriptions are left out."""
    lines, numbers, counter = ['EFG 2 R "Random" { "A" "B" }'], {}, itertools.count(1)

    def write(state, paid):
        node, children = state
        if isinstance(node, End):
            lines.append(f't "" {next(counter)} "" {{ {node.first - paid[0]!r}, {node.second - paid[1]!r} }}')
            return
        if isinstance(node, Chance):
            moves = " ".join(f'"{move}" {share}' for move, share in node.probabilities.items())
            start = f'c "" {next(counter)} "" {{ {moves} }}'
        else:
            omitted = node[:2] in numbers and draws.random() < 0.5
            moves = " ".join(f'"{move}"' for move in node.actions)
            start = f'p "" {node.player + 1} {numbers.setdefault(node[:2], next(counter))}'
            start += "" if omitted else f' "" {{ {moves} }}'
        now = (draws.randint(-3, 3), draws.randint(-3, 3)) if draws.random() < 0.5 else (0, 0)
        lines.append(f'{start} {next(counter)} "" {{ {now[0]} {now[1]} }}' if any(now) else f"{start} 0")
        for child in children.values():
            write(child, (paid[0] + now[0], paid[1] + now[1]))

    write(game.root, (0, 0))
    return "\n".join(lines)
