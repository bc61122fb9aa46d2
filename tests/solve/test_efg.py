"""Reading `.efg` files, and `stockade solve`."""

import json
import random
import re

import pytest
from pytest import approx

from stockade import InputError, solve_game
from stockade.solve.games import METHODS, efg
from stockade.solve.games.tree import MAX_DEPTH
from tests.games import RandomGame, as_efg

# The intruder does best to strike on every quiet night and a third of the loud ones, which is worth 1/3.
NIGHT = """EFG 2 R "Night watch" { "Intruder" "Guard" }
"A comment"
c "" 1 "" { "quiet" 1/2 "loud" 1/2 } 0
p "" 1 1 "quiet" { "strike" "leave" } 0
p "" 2 1 "" { "search" "sleep" } 0
t "" 1 "rout" { 2, -2 }
t "" 2 "theft" { 1, -1 }
t "" 3 "nothing" { -1, 1 }
p "" 1 2 "loud" { "strike" "leave" } 0
p "" 2 1 "" { "search" "sleep" } 0
t "" 4 "caught" { -2, 2 }
t "" 2 "theft" { 1, -1 }
t "" 3 "nothing" { -1, 1 }
"""


@pytest.fixture
def solve(tmp_path):
    def from_text(text, **options):
        (tmp_path / "game.efg").write_bytes(text.encode() if isinstance(text, str) else text)
        return solve_game(tmp_path / "game.efg", **options)

    return from_text


def last_replaced(old, new):
    return new.join(NIGHT.rsplit(old, 1))


def test_the_samples_have_their_values(samples):
    listed = json.loads((samples / "efg" / "index.json").read_text())["files"]
    found = [solve_game(samples / "efg" / each["file"]) for each in listed]
    assert len(found) >= 5
    assert [(each.nodes, each.information_sets, each.value) for each in found] == [
        (each["nodes"], each["infosets"], approx(each["value_player1"], abs=1e-10)) for each in listed
    ]


@pytest.mark.parametrize(
    "text",
    [
        NIGHT,
        "\ufeff" + NIGHT.replace("\n", "\r\n"),
        NIGHT.replace("\n", "\r"),
        NIGHT.replace("\n", " ").replace(" ", " \t\xa0"),
        re.sub(r" ?([{}]) ?", r"\1", NIGHT).replace(", ", ","),
        NIGHT.replace(",", "").replace('"A comment"', "").replace("2 R", "2 D"),
        NIGHT.replace("1/2", ".5", 1).replace("1/2", "5E-1").replace("{ 2, -2 }", "{ +2., -4/2 }"),
        NIGHT.replace("1/2", "0.499999"),
        NIGHT.replace("A comment", 'Two\nlines, a \\"quote\\", { and c:\\\\'),
        NIGHT.replace("A comment", "Sørensen").encode("latin-1"),
        last_replaced('2 1 "" { "search" "sleep" }', "2 1"),
        last_replaced('2 1 "" { "search" "sleep" }', '2 1 "named only here"'),
        last_replaced('2 "theft" { 1, -1 }', "2"),
        last_replaced('2 "theft" { 1, -1 }', '2 "theft" { 1.0 -1.0 }'),
        NIGHT.replace("1/2 } 0", '1/2 } 9 "a prize" { 0 10 }'),
    ],
    ids=lambda text: "",
)
def test_a_file_reads_however_it_was_saved(solve, text):
    found = solve(text)
    assert (found.value, found.strategies[0]["2: loud"]["strike"]) == approx((1 / 3, 1 / 3))


def test_labels_are_unescaped_and_kept_apart(solve):
    found = solve(NIGHT.replace("Night watch", r"The \"watch\"").replace('"search" "sleep"', '"" ""'))
    assert (found.game, found.players) == ('The "watch"', ("Intruder", "Guard"))
    assert found.strategies[1] == {"1": approx({"#1": 2 / 3, "#2": 1 / 3})}


@pytest.mark.parametrize("seed", range(20))
def test_a_random_game_is_the_same_in_a_file(solve, seed):
    game = RandomGame(seed, depth=6)
    read, direct = solve(as_efg(game, random.Random(seed))), solve_game(game)
    assert (read.nodes, read.information_sets) == (direct.nodes, direct.information_sets)
    assert read.value == approx(direct.value)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (NIGHT.replace("-2, 2", "-2, 3"), 11, r"not constant-sum: the payoffs -2 and 3 .* \(line 6\)"),
        (NIGHT.replace("-2, 2", "-2, 3").replace("\n", "\r"), 11, "not constant-sum"),
        (NIGHT.replace('p "" 2 1', 'p "" 1 3'), 10, r"lacks perfect recall: .* '3' of 'Intruder' .* \(line 5\)"),
        (NIGHT.replace("1/2", "1/3", 1), 3, "1/3, 1/2 do not sum to 1"),
        (NIGHT.replace("1/2", "-1/2", 1).replace(" 1/2", " 3/2"), 3, "from 0 to 1, not -1/2, 3/2"),
        (NIGHT.replace("1/2", "1/0"), 3, "a probability, but found '1/0'"),
        (NIGHT.replace("1/2", "50%"), 3, "found '50%'"),
        (NIGHT.replace("2, -2", "nan, nan"), 6, "a payoff, but found 'nan'"),
        (NIGHT.replace("2, -2", "1e999, -2"), 6, "found '1e999'"),
        (NIGHT.replace("2, -2", "2,5 -2,5"), 6, "'{ 2,5 -2,5 }' must hold two payoffs"),
        (NIGHT.replace('"Guard"', '"Guard" "Dog"'), 1, "two players .* has 3"),
        (NIGHT.replace('p "" 2', 'p "" 3'), 5, "a player's number, but found '3'"),
        (NIGHT.replace('1 "rout"', "9" * 5000), 6, "the number of an outcome"),
        (NIGHT.replace('1 "rout"', '0 "rout"'), 6, "Outcome 0 means none"),
        (NIGHT.replace('1 "rout" { 2, -2 }', "1"), 6, "Outcome 1 has no payoffs"),
        (last_replaced("1, -1", "3, -3"), 12, "Outcome 2 has the payoffs '{ 3, -3 }', but others on line 7"),
        (last_replaced('"search" "sleep"', '"sleep" "search"'), 10, "but on line 5 'search', 'sleep'"),
        (NIGHT.replace('{ "search" "sleep" }', "", 1), 5, "has no actions yet"),
        (NIGHT.replace('"search" "sleep"', ""), 5, "no actions"),
        (last_replaced('"nothing"', '"nothing'), 13, "never closed"),
        (NIGHT.rsplit("t ", 1)[0], 12, "Expected a node, but the file ends"),
        (NIGHT + 't "" 0', 14, "follows the last node"),
        (NIGHT.encode("utf-16"), 1, "saved as UTF-8"),
        ('NFG 1 R "" { "A" "B" } { 1 1 } 0 0', 1, "strategic form"),
        ("", 1, "EFG 2 R, but the file ends"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 70 else "",
)
def test_a_refusal_gives_the_line_and_the_cause(solve, text, line, cause):
    with pytest.raises(InputError, match=rf"game\.efg, line {line}: .*{cause}"):
        solve(text)


def test_depth_is_limited_by_a_rule_and_not_by_the_stack(solve):
    def chain(depth):
        moves = "".join(f'p "" {1 + move % 2} {move + 1} "" {{ "on" }} 0\n' for move in range(depth))
        return f'EFG 2 R "" {{ "" "" }}\n{moves}t "" 1 "" {{ 4 -4 }}'

    for method in ("dcfr", "external-mccfr", "vr-mccfr"):
        assert solve(chain(MAX_DEPTH), method=method, iterations=2).value == 4
    with pytest.raises(InputError, match=f"line {MAX_DEPTH + 2}: The game is too deep"):
        solve(chain(MAX_DEPTH + 1))


def test_size_is_limited(solve, monkeypatch):
    with pytest.raises(InputError, match="line 10: The game is too large for memory"):
        solve(NIGHT, max_nodes=10)
    monkeypatch.setattr(efg, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="larger than the limit"):
        solve(NIGHT)


def test_a_damaged_file_is_solved_or_refused_with_a_line(solve):
    draws, words, solved = random.Random(0), re.findall(rb"\S+\s*", NIGHT.encode()), 0
    strange = [b"", b'"', b"\\", b"\0", b"\xff", b"-1 ", b"0 ", b"0/0 ", b"1e-400 ", b"1e15 ", "٣ ".encode(), b"{"]
    for _ in range(2000):
        damaged = list(words)
        for _ in range(draws.randint(1, 2)):
            at = draws.randrange(len(damaged))
            damaged[at : at + draws.choice([0, 1, 1, 1, 8])] = [draws.choice(draws.choice([words, strange]))]
        try:
            found = solve(b"".join(damaged), iterations=300)
        except InputError as error:
            assert 1 <= error.line <= 16
        else:
            assert found.exploitability < 0.1
            solved += 1
    assert 20 < solved < 1000


def test_the_command_prints_the_solution(run, tmp_path):
    (tmp_path / "night.EFG").write_text(NIGHT)
    status, output, _ = run("solve", "night.EFG", "--json")
    found = json.loads(output)
    assert (status, found["value"], found["exploitability"]) == approx((0, 1 / 3, 0), abs=1e-12)
    assert found["strategies"][1] == {"1": approx({"search": 2 / 3, "sleep": 1 / 3})}
    output = run("solve", "night.EFG")[1]
    assert "Value for Intruder: 0.33333333" in output and "search 66.7%, sleep 33.3%" in output


def test_the_command_passes_on_its_options(run):
    options = ("--method", "mccfr", "--iterations", 50, "--target", 1e-9, "--seed", 2)
    found = solve_game("kuhn", method="mccfr", iterations=50, seed=2)
    assert json.loads(run("solve", "kuhn", *options, "--json")[1])["strategies"] == found.strategies
    assert "target of 1e-09 was not reached" in run("solve", "kuhn", *options)[1]
    assert set(METHODS) <= set(re.findall(r"[\w+-]+", re.sub(r"-\n\s+", "-", run("solve", "--help")[1])))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["notes.txt"], "ends in .efg"), (["absent.efg"], "cannot be read"), (["kuhn", "--max-nodes", 40], "too large")],
)
def test_the_command_refuses_with_status_2(run, arguments, cause):
    status, output, errors = run("solve", *arguments, "--json")
    assert (status, output) == (2, "") and cause in errors
