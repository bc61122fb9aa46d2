"""What changed between two reports. `tests/test_tutorial.py` compares whole ones."""

import json
from pathlib import Path

import pytest

import stockade


def stored(folder, costs=None, findings=None, hosts=("a", "b"), work=(), risk=10, **design):
    """A report's folder, from each target's cost and each finding's hosts. A finding may be `name: title`."""
    targets = [
        {"host": host, "value": 1, "expected_cost": cost, "path": [{"host": host, "using": "x"}] * bool(cost)}
        for host, cost in (costs or {}).items()
    ]
    entries = [
        {"name": label.partition(": ")[0], "description": label.partition(": ")[2] or None, "hosts": list(having)}
        | {"source": None, "cvss": 9.8, "cves": [], "gives": "root", "way": "ssh"}
        for label, having in (findings or {}).items()
    ]
    changes = [{"description": each} for each in work]
    report = {
        "version": 1,
        "network": {"name": "Shop", "hosts": len(hosts), "targets": len(targets), "findings": len(entries)},
        "pentest": {"targets": targets},
        "design": {"effort": "quick", "budget": 10, "risk_before": risk, "risk_after": 1, "changes": changes}
        | {"threat": {"unit": 1}, **design},
        "inventory": {"hosts": list(hosts), "findings": entries},
    }
    Path(folder).mkdir()
    Path(folder, "report.json").write_text(json.dumps(report))
    return folder


def test_targets_are_listed_worst_first(tmp_path):
    before = stored(tmp_path / "1", {"same": 5, "up": 5, "down": 5, "shut": 5, "open": None, "old": 5, "far": None})
    after = stored(tmp_path / "2", {"same": 5, "up": 9, "down": 2, "shut": None, "open": 5, "new": 5, "far": None})
    assert [(each.host, each.change) for each in stockade.compare(before, after).targets] == [
        ("open", "newly reachable"),
        ("down", "easier"),
        ("new", "new target"),
        ("up", "harder"),
        ("shut", "out of reach"),
        ("old", "no longer a target"),
    ]


def test_a_finding_is_not_fixed_by_a_missing_host_or_a_new_name(tmp_path):
    before = stored(tmp_path / "1", findings={"x": "abc", "y-1: Old title": "a"}, hosts="abc", work="pq")
    after = stored(tmp_path / "2", findings={"x": "ad", "y-2: Old title": "a", "z": "b"}, hosts="abd", work="qr")
    result = stockade.compare(before, after)
    assert [(each.name, each.hosts) for each in result.findings_fixed] == [("x", ["b"])]
    assert [(each.name, each.hosts) for each in result.findings_new] == [("x", ["d"]), ("z", ["b"])]
    assert (result.hosts_added, result.hosts_removed) == (["d"], ["c"])
    assert (result.work_new, result.work_still, result.work_gone, result.cautions) == (["r"], ["q"], ["p"], [])


def test_the_command_warns_of_unlike_reports_and_keeps_text_as_text(run):
    stored("1", {"a": 1}, risk=0)
    stored("2", {"b": 1}, {"x: <script>[/b]": "a"}, budget=20, threat={"unit": 10}, effort="standard")
    status, out, _ = run("compare", "1", "2/report.json", "--out", "changes")
    assert status == 0 and "rose from 0 to 10." in out and out.count("Note:") == 4 and "<script>[/b]" in out
    assert "&lt;script&gt;[/b]" in Path("changes/comparison.html").read_text()
    assert json.loads(run("compare", "1", "2", "--json")[1])["measures"]["risk"] == {"before": 0, "after": 10}
    assert "The risk is unchanged" in run("compare", "2", "2")[1]


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda text: text[:50], "is not a whole report.json"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "Upgrade Stockade"),
        (lambda text: text.replace('"risk_after": 1', '"risk_after": NaN'), "design > risk_after"),
    ],
)
def test_a_bad_report_is_named(run, change, says):
    Path("bad.json").write_text(change(Path(stored("good"), "report.json").read_text()))
    status, out, err = run("compare", "good", "bad.json")
    assert (status, out) == (2, "") and "bad.json" in err and says in err
