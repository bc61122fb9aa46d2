"""The POMDP reader and solver."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stockade import InputError
from stockade.solve.pomdp.intruder import intruder_pomdp
from stockade.solve.pomdp.reader import parse_pomdp, read_pomdp
from stockade.solve.pomdp.search import narrow_bounds
from tests.networks import build

# A host is clean or held. Watching hints at which, and a reimage cleans it.
WATCH = """discount: 0.9
values: reward
states: clean held
actions: watch reimage
observations: quiet alert
start: 0.75 0.25
T: watch
0.9 0.1
0.0 1.0
T: reimage : * : clean 1.0
O: watch
0.8 0.2
0.3 0.7
O: reimage
uniform
R: watch : held : * : * -2
R: reimage : * : * : * -3
"""


def arrays(model):
    return [model.discount, model.start, [each.toarray() for each in model.moves], model.signals, model.rewards]


def best_for(moves, signals, rewards, belief, depth):
    """The best discounted sum over `depth` steps, by trying every action after every observation."""
    if not depth:
        return 0.0
    return max(
        paid @ belief
        + 0.2 * sum(best_for(moves, signals, rewards, belief @ move * seen, depth - 1) for seen in signal.T)
        for move, signal, paid in zip(moves, signals, rewards, strict=True)
    )


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 4))
def test_the_bounds_hold_the_value_found_by_brute_force(seed, states):
    chance = np.random.default_rng(seed)
    moves, signals = chance.dirichlet([0.3] * states, (2, states)), chance.dirichlet([0.3] * 2, (2, states))
    paid = chance.uniform(-1, 1, (2, states, states, 2))
    lines = [f"discount: 0.2 states: {states} actions: 2 observations: 2"]
    for key, table, axes in (("T", moves, 1), ("O", signals, 2), ("R", paid, 2)):
        for index in np.ndindex(table.shape[:axes]):
            lines.append(f"{key}: {' : '.join(map(str, index))}\n{' '.join(map(repr, table[index].ravel().tolist()))}")
    rewards = (moves[..., None] * signals[:, None] * paid).sum(axis=(2, 3))
    value, tail = best_for(moves, signals, rewards, np.full(states, 1 / states), 5), 0.2**5 / 0.8
    for backups in (1, 1000):
        found = narrow_bounds(parse_pomdp("\n".join(lines), "random"), gap=1e-6, backups=backups)
        assert found.lower - tail <= value <= found.upper + tail
    assert found.converged


def test_the_sample_files_agree_with_sarsop(samples):
    for entry in json.loads((samples / "pomdp" / "index.json").read_text())["files"]:
        found = narrow_bounds(
            read_pomdp(samples / "pomdp" / entry["file"]), backups=2000 if entry["states"] < 20 else 400
        )
        assert [found.states, found.actions, found.observations] == [
            entry[key] for key in ("states", "actions", "observations")
        ]
        assert found.lower <= entry["value_upper"] + 1e-3 and found.upper >= entry["value_lower"] - 1e-3
        assert found.lower > 0.9 * entry["value_lower"] or entry["states"] > 20
        assert found.converged or entry["file"] != "tiger.POMDP"


@pytest.mark.parametrize(
    "changes",
    [
        {"\n": "\r\n"},
        {"\n": "\r", "values: reward": "# caf\xe9"},
        {"T:": "t :", "discount": "Discount", "uniform": "UNIFORM", ": held": ": Held"},
        {"T: watch\n0.9 0.1\n0.0 1.0": "T: watch identity T:0:0 .9 1e-1"},
        {"T: reimage : * : clean 1.0": "T: reimage uniform T: reimage : * 1 0"},
        {"values: reward": "values: cost", "-2": "+2", "-3": "3."},
        {"R: watch : held : * : * -2": "R: * : * : * : * -2 R: watch : clean 0 0 0 0"},
    ],
)
def test_other_spellings_give_the_same_model(changes, tmp_path):
    text = WATCH
    for old, new in changes.items():
        text = text.replace(old, new)
    (tmp_path / "model.POMDP").write_bytes(b"\xef\xbb\xbf" + text.encode("latin-1"))
    for ours, theirs in zip(arrays(read_pomdp(tmp_path / "model.POMDP")), arrays(parse_pomdp(WATCH, "")), strict=True):
        assert np.allclose(ours, theirs)


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("start: held", [0, 1]),
        ("start: 0", [1, 0]),
        ("start: 0 1", [0, 1]),
        ("start: uniform", [0.5, 0.5]),
        ("start include: 0 1", [0.5, 0.5]),
        ("start exclude: held", [1, 0]),
    ],
)
def test_each_form_of_start(line, start):
    model = parse_pomdp(WATCH.replace("start: 0.75 0.25", line).replace(": clean 1.0", "reset"), "")
    assert model.start.tolist() == model.moves[1].toarray()[1].tolist() == start


def test_a_model_of_costs_has_bounds_on_its_cost():
    rewards, costs = (
        narrow_bounds(parse_pomdp(text, "")) for text in (WATCH, WATCH.replace("reward", "cost").replace("-", ""))
    )
    assert (costs.lower, costs.upper) == (-rewards.upper, -rewards.lower) and costs.lower > 0


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.9 0.1", "0.9 0.2", "line 7: the probabilities of `T: watch : clean` sum to 1.1"),
        ("O: reimage\nuniform", "", "`O: reimage : clean` sum to 0"),
        ("0.75", "0.5", "line 6: the probabilities of `start` sum to 0.75"),
        ("0.8 0.2", "1.2 -0.2", "line 12: '1.2' is not a probability"),
        ("0.3 0.7", "0,3 0,7", "line 13: '0,3' stands where number 3 of 4"),
        ("0.3 0.7", "0.3 0.7 0.1", "line 13: '0.1' is out of place"),
        (": held :", ": helt :", "line 16: 'helt' is not one of the states. Did you mean 'held'"),
        ("discount: 0.9", "discount: 1", "line 1: the discount '1' must be"),
        ("discount: 0.9", "", "`discount:` is missing"),
        ("actions:", "action:", "line 4: 'action' is not a key. Did you mean 'actions'"),
        ("states: clean held", "states: 999999", "too large"),
        (" -3\n", "", "line 17: the file ends"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(old, new, cause):
    with pytest.raises(InputError, match=cause):
        parse_pomdp(WATCH.replace(old, new), "model.POMDP")


WORDS = sorted({*WATCH.split(), "", "identity", "reset", "nan", "1e999", "7", "²"})


@settings(max_examples=1000)
@given(st.lists(st.tuples(st.integers(0, 200), st.sampled_from(WORDS)), max_size=3))
def test_a_damaged_file_is_refused_or_solved(edits):
    words = WATCH.split()
    for place, word in edits:
        words[place % len(words)] = word
    try:
        found = narrow_bounds(parse_pomdp(" ".join(words), "model.POMDP"), backups=5)
    except InputError as error:
        assert error.file == "model.POMDP"
    else:
        assert -np.inf < found.lower <= found.upper < np.inf


ONE_DOOR = """
zones: {dmz: {}}
firewall: [{from: internet, to: dmz, allow: [https]}]
hosts: {web: {zone: dmz, weaknesses: [cms], value: 100}}
weaknesses: {cms: {service: https, grants: root, probability: 0.25, cost: 10}}
scan_costs: {services: %s}
"""


def test_an_unsure_attacker_scans_only_where_that_pays():
    sure = 15 / (1 - 0.99 * 0.75)  # Each attempt earns 25 and costs 10, until one works.
    known, cheap, dear = (
        narrow_bounds(intruder_pomdp(build(ONE_DOOR % scan), prior=prior))
        for scan, prior in ((1, 1), (1, 0.5), (99, 0.5))
    )
    assert known.lower == pytest.approx(sure, abs=1e-3)
    assert (cheap.first_action, cheap.lower) == ("scan web", pytest.approx(-1 + 0.99 * 0.5 * sure, abs=1e-3))
    # Without a scan, it tries while a success is likely enough, which is twice.
    assert (dear.first_action, dear.lower) == (
        "cms on web",
        pytest.approx(2.5 + 0.99 * (100 * 0.375 / 4 - 8.75), abs=1e-3),
    )


def test_a_large_network_is_refused():
    with pytest.raises(InputError, match="too large to solve as a POMDP"):
        intruder_pomdp(build(ONE_DOOR.replace("value:", "count: 9, value:") % 1))


def test_the_command_reads_models_and_networks(run, tmp_path):
    (tmp_path / "watch.POMDP").write_text(WATCH)
    (tmp_path / "door.yaml").write_text(ONE_DOOR % 1)
    found, expected = json.loads(run("solve", "watch.POMDP", "--json")[1]), narrow_bounds(parse_pomdp(WATCH, ""))
    assert (found["lower"], found["upper"]) == (expected.lower, expected.upper)
    assert "starts with: scan web" in run("solve", "door.yaml")[1]
    assert "starts with: cms on web" in run("solve", "door.yaml", "--prior", 1)[1]
    assert run("solve", "watch.POMDP", "--prior", 1)[0] == run("solve", "door.yaml", "--discount", 1)[0] == 2
