"""Importing again keeps the user's edits, and follows the new scan in all else."""

import openpyxl
import pytest

from stockade import InputError
from stockade.network.reach import Reach
from tests.scans import TUTORIAL, Site, item, nessus

JANUARY, FEBRUARY = TUTORIAL / "january.nessus", TUTORIAL / "february.nessus"
LOG4J = "apache-log4j-2.15.0-remote-code-900002"


def passes(network, zone, host, service):
    return bool(Reach(network).crossing([zone], None, host, service))


def test_the_same_files_change_nothing(site):
    files = [JANUARY, *TUTORIAL.glob("*.csv")]
    site.run(*files)
    before = site.out.read_bytes(), site.book.read_bytes()
    for again in (files, [], [site.book], [JANUARY, JANUARY]):
        site.run(*again)
        assert (site.out.read_bytes(), site.book.read_bytes()) == before and site.result.findings == 30


def test_workbook_edits_outlast_later_scans(site):
    site.run(JANUARY)
    site.edit("Hosts", ["db"], host="customers", value=500)
    site.edit("Hosts", ["desk-2"], include="no")
    site.edit("Hosts", ["mail"])
    site.edit("Hosts", host="plc", addresses="10.0.7.1", zone="plant", value="high")
    site.edit("Zones", ["10.0.1.0/24"], zone="dmz")
    site.edit("Flows", ["internet", "10.0.1.0/24"], services=443)
    site.edit("Flows", ["internet", "10.0.2.0/24"])
    site.edit("Flows", from_="dmz", to="customers", services="postgres")
    site.edit("Accounts", account="ops", opens="customers", stored_on="admin-desk")
    site.edit("Needs", need="Sales", from_="internet", to="shop", service="https")
    site.edit("Findings", ["sudo-1.9.5p2-heap-overflow-900003"], gives="none")
    site.edit("Mapping", ["chance_exploit"], value=0.25)
    for files in ([], [FEBRUARY], [JANUARY], [FEBRUARY]):
        network = site.run(*files)
        assert {name: network.hosts[name].value for name in network.targets} == {"customers": 500, "plc": 50}
        assert "desk-2" not in network.hosts and network.hosts["mail"].zones[0] == "dmz"
        assert [passes(network, "internet", "shop", each) for each in ("https", "ssh")] == [True, False]
        assert [passes(network, "dmz", "customers", each) for each in ("postgres", "ssh")] == [True, False]
        assert not passes(network, "internet", "orders", "ssh") and passes(network, "internet", "plc", "ssh")
        assert network.hosts["admin-desk"].stores == ("ops",) and list(network.needs) == ["Sales"]
        assert not [name for name in network.weaknesses if "sudo" in name]
        assert network.weaknesses["windows-cumulative-update-missing-900007-local"].probability == 0.25
        assert ("kiosk" in network.hosts) == (files == [FEBRUARY]) != (f"{LOG4J}-https-alt" in network.weaknesses)
        assert ("kiosk" in [row["Host"] for row in site.rows("Hosts")]) == (files == [FEBRUARY])


def test_a_filled_workbook_can_be_imported_elsewhere(site, tmp_path):
    site.run(JANUARY, *TUTORIAL.glob("*.csv"))
    site.edit("Hosts", ["db"], host="customers", value=500)
    here, there = site.run(), Site(tmp_path / "other").run(JANUARY, site.book)
    assert there.hosts["customers"].value == 500 and there.hosts == here.hosts and there.needs == here.needs


def test_a_table_that_changes_yields_only_to_edits(site):
    site.run(JANUARY, assets="Host,Value\ndb,1\nshop,1\n")
    site.edit("Hosts", ["db"], value=7)
    hosts = site.run(assets="Host,Value\ndb,2\nshop,2\n").hosts
    assert (hosts["db"].value, hosts["shop"].value) == (7, 2)


def test_the_rest_of_a_workbook_is_left_alone(site):
    site.run(JANUARY)
    book = openpyxl.load_workbook(site.book)
    book.create_sheet("Mine")["A1"] = "=1+1"
    book["Hosts"]["L2"], book["Hosts"]["L3"] = "Owner", "Sales"
    book["Hosts"]["A3"].comment = openpyxl.comments.Comment("Ask first", "")
    book.save(site.book)
    site.run(FEBRUARY)
    book = openpyxl.load_workbook(site.book)
    assert (book["Mine"]["A1"].value, book["Hosts"]["L3"].value, book["Hosts"]["A3"].comment.text) == (
        "=1+1",
        "Sales",
        "Ask first",
    )
    assert site.rows("Hosts")[-1]["Host"] == "kiosk"


def test_edits_follow_a_host_that_gains_a_name_moves_or_misses_a_scan(site):
    other = {"10.0.0.9 other": []}
    site.run(
        scan=nessus({"10.0.0.2": [item()], "10.0.0.3 laptop": [item()]} | other), keys="Account,Opens\nme,laptop\n"
    )
    site.edit("Hosts", ["10.0.0.2"], value=3)
    site.edit("Hosts", ["laptop"], value=4)
    assert site.run(scan=nessus({"10.0.0.2 web": [item()]} | other)).hosts["laptop"].weaknesses == ()
    hosts = site.run(scan=nessus({"10.0.0.2 web": [], "10.0.5.7 laptop": [item(2)]} | other)).hosts
    assert {name: (host.value, host.zones, len(host.weaknesses)) for name, host in hosts.items()} == {
        "10.0.0.2": (3, ("10.0.0.0/24",), 0),
        "laptop": (4, ("10.0.5.0/24",), 1),
        "other": (0, ("10.0.0.0/24",), 0),
    }


def test_a_table_may_name_a_host_that_has_gone(site):
    site.run(FEBRUARY, keys='Account,Opens\nme,"kiosk, files"\n')
    for _ in range(2):
        assert site.run(JANUARY).credentials["me"].opens == ("files",)
        assert any("no host now has: kiosk" in line for line in site.result.skipped)


def test_edits_of_the_network_file_outlast_later_scans(site):
    site.run(JANUARY)
    site.retype("version: 1", "# Reviewed in March\nversion: 1")
    site.retype("  db: {", "  # the crown jewels\n  customers: {sensor: 0.5, ")
    site.retype('"10.0.1.0/24": {', "dmz: {")
    site.retype('zone: "10.0.1.0/24"', "zone: dmz")
    site.retype('to: ["10.0.1.0/24"], allow: [any]', "to: [dmz], allow: [https]")
    site.retype("weaknesses: [smbv1-server-remote-code-execution-ms17-900005-smb, ", "weaknesses: [")
    site.retype("{entry: true, grants: user, probability: 0.08", "{entry: true, grants: user, probability: 0.01")
    site.retype("hosts:\n", "hosts:\n  plc:\n    zone: dmz  # for now\n    description: 'no. #4'\n")
    for files in ([FEBRUARY], [JANUARY], [FEBRUARY]):
        network, text = site.run(*files), site.out.read_text()
        assert network.hosts["customers"].sensor == 0.5 and "db" not in network.hosts
        assert len(network.hosts["customers"].weaknesses) == (1 if files == [FEBRUARY] else 2)
        assert network.hosts["plc"].zones == network.hosts["shop"].zones == ("dmz",)
        assert [passes(network, "internet", "shop", each) for each in ("https", "ssh")] == [True, False]
        assert network.hosts["files"].weaknesses == ("unseen-local-flaw",)
        assert network.weaknesses["security-update-microsoft-office-900006-entry"].probability == 0.01
        assert ("kiosk" in network.hosts) == (files == [FEBRUARY])
        assert text.startswith("# Reviewed in March\n") and "  # the crown jewels\n  customers:" in text
        assert "  # for now\n  plc:" in text and text.count("#") == 4
    assert "db" in site.run(force=True).hosts


def test_old_findings_do_not_stick_to_an_edited_host_that_missed_a_scan(site):
    other = {"10.0.0.9": []}
    site.run(scan=nessus({"10.0.0.2": [item()]} | other))
    site.retype('  "10.0.0.2": {', '  "10.0.0.2": {sensor: 0.5, ')
    for _ in range(2):
        assert site.run(scan=nessus(other)).hosts["10.0.0.2"].sensor == 0.5
    network = site.run(scan=nessus({"10.0.0.2": [item(2)]} | other))
    assert (network.hosts["10.0.0.2"].sensor, list(network.weaknesses)) == (0.5, ["web-flaw-2-https"])


def test_nothing_is_lost_when_an_import_cannot_go_on(site):
    site.run(FEBRUARY)
    site.edit("Hosts", ["db"], value="lots")
    before = site.snapshot()
    with pytest.raises(InputError, match=r"net-workbook.xlsx, sheet Hosts, line 6: value: 'lots' is not a value"):
        site.run(JANUARY)
    assert site.snapshot() == before
    site.edit("Hosts", ["db"], value=1)
    site.retype("threat:", "needs:\n  Signs: {from: internet, to: kiosk, service: rdp}\nthreat:")
    before = site.snapshot()
    with pytest.raises(InputError, match=r"an edit no longer fits the new files.*'kiosk'"):
        site.run(JANUARY)
    assert site.snapshot() == before


@pytest.mark.parametrize("name", ["net.yaml", "net-workbook.xlsx", "net-import.json"])
def test_other_peoples_files_are_not_overwritten(site, name):
    (site.folder / name).write_text("precious")
    with pytest.raises(InputError, match=name):
        site.run(JANUARY)
    assert site.snapshot() == {name: b"precious"}
