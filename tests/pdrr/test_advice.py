"""`stockade advise`."""

import gc
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stockade
from stockade.core.batch import Batch
from stockade.core.driver import Autoreset
from stockade.experiments.defenders import Nobody
from stockade.experiments.matches import damage, play
from stockade.sims.contest import picture as p
from stockade.sims.contest import tables as t
from stockade.sims.contest.simulations import contest_simulation
from tests.contests import CHAIN
from tests.networks import build

NETWORK = (CHAIN % ", decoys: 0").replace("false_alerts: 0,", "false_alerts: 0.01,")
NOON = 1_800_000_000


def feed(advisor, seconds=0, **fields):
    return advisor.feed(json.dumps({"time": NOON + seconds} | fields))


def eve(source, victim, category="Web Application Attack", signature="A rule", **more):
    alert = {"signature": signature, "category": category, "severity": 1} | more
    when = "2027-01-15T09:00:00.123456+0100"  # NOON
    return json.dumps({"timestamp": when, "event_type": "alert", "src_ip": source, "dest_ip": victim, "alert": alert})


@pytest.fixture
def advisor():
    return stockade.Advisor(build(NETWORK), "playbook")


def test_it_follows_an_incident_from_alert_to_reconnection(advisor):
    [analyse] = feed(advisor, host="db", source="web", weakness="weak-sql")
    assert (analyse["action"], analyse["host"]) == ("analyse", "web")
    assert "an exploit alert on db that came from it" in analyse["reason"]
    said, done = feed(advisor, 60, done=analyse["id"], found="root"), []
    assert advisor.beliefs()["web"] == 1
    while said := [each for each in said if each["host"] == "web"]:
        done.append(said[0]["action"])
        said = feed(advisor, 120, done=said[0]["id"])
    assert done == ["reimage", "reset"] and advisor.beliefs()["web"] == 0


def test_a_finding_is_shared_with_the_zone_that_it_names():
    advisor = stockade.Advisor(build(NETWORK), "playbook", defenders="zones")
    shared, *advice = feed(advisor, done="analyse", host="db", found="root", source="web")
    assert [shared[key] for key in ("type", "from_zone", "to_zone", "host")] == ["shared", "inner", "dmz", "web"]
    assert {(each["action"], each["host"]) for each in advice} == {("analyse", "web"), ("reimage", "db")}


def test_unanswered_advice_is_chased_and_then_dropped(advisor):
    [first] = feed(advisor, host="db", kind="local")
    assert feed(advisor, 3 * 900) == []
    assert [(each["type"], each["id"]) for each in feed(advisor, 4 * 900)] == [("reminder", first["id"])]
    assert [each["type"] for each in feed(advisor, 12 * 900)] == ["lapsed"]


def test_declined_advice_is_not_repeated_at_once(advisor):
    [first] = feed(advisor, host="db", kind="local")
    assert feed(advisor, declined=first["id"]) == feed(advisor, host="db", kind="local") == []
    assert feed(advisor, 16 * 900, host="db", kind="local")[0]["action"] == "analyse"


@pytest.mark.parametrize(
    ("line", "native"),
    [
        (
            eve("203.0.113.9", "10.0.1.5", metadata={"cve": ["CVE_2020_0001"]}),
            {"host": "web", "source": "internet", "weakness": "cms"},
        ),
        (eve("10.0.1.5", "fd00:0000:0000:0000:0000:0000:0000:0007"), {"host": "db", "source": "web"}),
        (eve("10.0.2.7", "10.0.1.5", target={"ip": "10.0.2.7"}), {"host": "db", "source": "web"}),
        (eve("10.0.1.5", "10.0.2.7", "Detection of a Network Scan"), {"host": "db", "source": "web", "kind": "scan"}),
        (eve("10.0.2.7", "203.0.113.9", "A Network Trojan was detected"), {"host": "db", "kind": "local"}),
        (
            '\ufeff{"Time": "2027-01-15 08:00:00", " HOST": " DB", "Source": "10.0.1.5", "kind": "Login"}\r\n'.encode(),
            {"host": "db", "source": "web", "kind": "login"},
        ),
        (json.dumps({"timestamp": 1000 * NOON, "host": "db"}), {"host": "db", "kind": "local"}),
    ],
)
def test_other_spellings_mean_the_same_as_a_native_line(advisor, line, native):
    control = stockade.Advisor(advisor.network, "playbook")
    before = control.beliefs()
    assert advisor.feed(line) == feed(control, **native)
    assert advisor.beliefs() == control.beliefs() != before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"host": "web"', "not JSON"),
        (b"\xff\xfe\xfd", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[1]", "one JSON object"),
        (" " * (1 << 20) + "{}", "longer than the limit"),
        ('{"host": "wub"}', "no host with the name or address 'wub'"),
        ('{"host": "web", "source": "wub"}', "source 'wub'"),
        ('{"host": "web", "kind": "odd"}', "`kind` cannot be 'odd'"),
        ('{"host": "web", "time": "yesterday"}', "time 'yesterday'"),
        ('{"host": "web", "time": NaN}', "time 'nan'"),
        ('{"host": "web", "time": "2027-01-15T07:58:00Z"}', "late: 2027-01-15T07:58:00Z is 120 s before"),
        ('{"host": "web", "time": "2072-01-15T08:00:00Z"}', "days ahead"),
        ('{"done": 99}', "No recommendation 99 is open"),
        ('{"done": "analyse", "host": "db"}', "needs `found`"),
        ('{"done": "patch", "host": "db", "weakness": "cms"}', "db has no weakness 'cms'"),
        (eve("192.0.2.1", "192.0.2.2"), "Neither '192.0.2.1' nor '192.0.2.2'"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_line_is_reported_and_changes_nothing(advisor, line, cause):
    feed(advisor)
    before, [skipped] = advisor.beliefs(), advisor.feed(line)
    assert (skipped["type"], skipped["line"]) == ("skipped", 2) and cause in skipped["reason"]
    assert advisor.beliefs() == before
    assert feed(advisor, 1, host="db")[0]["type"] == "recommendation"


def test_a_stream_may_resume_after_a_long_silence(advisor):
    feed(advisor)
    assert [feed(advisor, 10**7, host="db")[0]["type"] for _ in range(2)] == ["skipped", "recommendation"]


WORDS = st.sampled_from(["web", "db", "10.0.1.5", "alert", "cms", "root", "", *t.ORDERS, *t.ALERTS])
VALUES = st.recursive(
    WORDS | st.integers(-1, 9) | st.floats() | st.none() | st.booleans() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["ip", "target", "category"]), inner),
)
KEYS = st.sampled_from(
    [
        "host",
        "source",
        "kind",
        "done",
        "declined",
        "found",
        "weakness",
        "time",
        "event_type",
        "alert",
        "src_ip",
        "dest_ip",
    ]
)


def test_no_line_ends_the_stream(advisor):
    @given(st.lists(st.dictionaries(KEYS, WORDS | VALUES, max_size=5), max_size=8))
    def check(records):
        for record in records:
            json.dumps(advisor.feed(json.dumps({"host": "db"} | record)), allow_nan=False)
        assert all(0 <= belief <= 1 for belief in advisor.beliefs().values())
        assert advisor.console.state.clock["jobs"][0] == len(advisor.open)

    check()


def test_memory_does_not_grow_with_the_stream():
    advisor, chance, blocks = stockade.Advisor("clinic", "playbook"), np.random.default_rng(0), []
    for number in range(6000):
        host, source = chance.choice(advisor.names, 2)
        feed(advisor, 200 * number, host=host, source=source)
        if number in (999, 5999):
            gc.collect()
            blocks.append(sys.getallocatedblocks())
    assert blocks[1] - blocks[0] < 200 and advisor.counts["recommendations"] > 500


def test_an_operator_who_follows_the_advice_is_spared_most_damage():
    """The simulator raises the alerts, and does what is advised."""
    contest, damages = contest_simulation("clinic"), []
    for seed in range(12):
        batch, advisor, queue = Batch(contest, autoreset=Autoreset.NEVER), stockade.Advisor("clinic"), []
        io, state, names = batch.reset(seed), batch.state, [*advisor.names, None]
        ways = [*(contest.words.moves[move] for move in contest.tables.grounds.ways["move"][0]), None]
        rows, running = io.obs.reshape(-1, p.WIDTH)[1:], {}
        for tick in range(200):
            queue = [
                each for each in queue if each["type"] == "recommendation" and names.index(each["host"]) in advisor.open
            ]
            ready = next((each for each in queue if io.mask[0, 0, contest.order(each["host"], each["action"])]), None)
            batch.step([contest.order(ready["host"], ready["action"]) if ready else 0])
            if ready:
                running[names.index(ready["host"])] = queue.pop(queue.index(ready))
            for host in [host for host in running if state.notes["job"][0, host] < 0]:
                found, grip = round(2 * rows[host, p.CONFIRMED]), state.grips[0, 0, host]
                finding = {
                    "found": ("nothing", "user", "root")[found],
                    "source": names[grip["origin"]] if found else None,
                }
                queue += feed(advisor, 900 * tick, done=running.pop(host)["action"], host=names[host], **finding)
            for host, source, kind, way, _ in state.alerts[0, : state.tally["alerts"][0]].tolist():
                queue += feed(
                    advisor, 900 * tick, host=names[host], source=names[source], kind=t.ALERTS[kind], weakness=ways[way]
                )
            queue += feed(advisor, 900 * tick)
        assert not advisor.counts["skipped"]
        damages.append(state.tally["damage"].sum())
    assert np.mean(damages) < 0.5 * damage(play(contest, Nobody(), contest.tables.repertoire, 50, 0)).mean()


def test_the_command_streams_logs_and_learns(run):
    Path("network.yaml").write_text(NETWORK)
    noise = [json.dumps({"time": NOON + 900 * tick, "host": "log", "kind": "scan"}) for tick in range(0, 300, 2)]
    Path("alerts.jsonl").write_text("\n".join(["oops", "x" * (3 << 20), '{"event_type": "flow"}', "", *noise]))
    options = ("advise", "network.yaml", "--alerts", "alerts.jsonl", "--policy", "playbook")
    code, out, err = run(*options, "--log", "log.jsonl", "--learn", "learned.yaml")
    *records, summary = map(json.loads, out.splitlines())
    assert code == 0 and "alerts.jsonl, line 2: The line is longer" in err
    assert [summary[key] for key in ("lines", "alerts", "skipped", "ignored")] == [154, 150, 2, 2]
    logged = [json.loads(line) for line in Path("log.jsonl").read_text().splitlines()]
    assert (
        [each["id"] for each in logged if each["type"] == "decision"]
        == [each["id"] for each in records if each["type"] == "recommendation"]
        != []
    )
    hosts = stockade.load_network("learned.yaml").hosts
    assert (hosts["log"].false_alerts, hosts["db"].false_alerts) == pytest.approx((151 / 399, 1 / 399), rel=0.01)
    assert json.loads(run(*options, "--json")[1]) == summary
    for flag in ("--log", "--learn"):
        assert run(*options, flag, "network.yaml")[0] == 2
    assert Path("network.yaml").read_text() == NETWORK


def test_each_member_of_a_group_has_its_own_address(load):
    assert stockade.Advisor("clinic", "playbook").reader.read('{"host": "10.0.2.22"}').host == 6  # doctor-2
    with pytest.raises(stockade.InputError, match=r"line 6: .*lists 1 for a `count` of 2"):
        load(NETWORK.replace("{zone: dmz,", "{zone: dmz, count: 2,").replace("hosts:", "\nhosts:"))
