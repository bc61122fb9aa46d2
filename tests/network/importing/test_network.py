"""From findings, hosts and flows to a network."""

import ipaddress
import itertools
import random
import re

import openpyxl
import pytest

from stockade import InputError
from stockade.network.importing.mapping import Settings
from stockade.network.reach import Reach
from tests.scans import REMOTE, TUTORIAL, Site, item, nessus

CLIENT = "AV:N/AC:L/PR:N/UI:R/S:U/C:H/I:H/A:H"
LOCAL = "AV:L/AC:L/PR:L/UI:N/S:U/C:H/I:H/A:H"
PARTIAL = "CVSS2#AV:N/AC:L/Au:N/C:P/I:P/A:P"
CASES = [  # an item, and the way, access and chance that it should have
    (item(), ("https", "root", 0.2)),
    (item(exploit_available="true"), ("https", "root", 0.5)),
    (item(cves=["CVE-2020-0001"]), ("https", "root", 0.8)),  # in KEV
    (item(cves=["CVE-2020-0002"]), ("https", "root", 0.5)),  # an EPSS of 0.97
    (item(cves=["CVE-2020-0003"]), ("https", "root", 0.2)),  # an EPSS of 0.001
    (item(vector=REMOTE.replace("AC:L", "AC:H"), score=8.1), ("https", "user", 0.1)),
    (item(vector=REMOTE.replace("PR:N", "PR:L"), score=8.8), ("https", "user", 0.06)),
    (item(cvss_vector=PARTIAL), ("https", "user", 0.2)),
    (item(title="Logins With Default Credentials", vector="", score=9.0), ("https", "root", 0.9)),
    (item(title="XSS and Command Execution", vector="", score=6.0), ("https", "user", 0.2)),
    (item(vector="broken"), ("https", "root", 0.2)),
    (item(port=445, title="Windows update", plugin_type="local"), ("local", "root", 0.2)),
    (item(port=445, title="Windows update", vector=""), ("local", "root", 0.2)),
    (item(port=445, title="Flash Player", plugin_type="local"), ("entry", "user", 0.02)),
    (item(port=445, title="A viewer", vector=CLIENT, plugin_type="local"), ("entry", "user", 0.02)),
    (item(port=445, title="SMBv1 flaw", plugin_type="local"), ("smb", "root", 0.2)),
    (item(port=22, title="A package", plugin_type="local"), ("local", "root", 0.2)),
    (item(port=0), ("local", "root", 0.2)),
    (item(vector=LOCAL, score=7.8), ("local", "root", 0.2)),
    (item(port=50_001), ("tcp-50001", "root", 0.2)),
    (item(vector="AV:N/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:H", score=7.5), None),
    (item(vector="", score=7.5, cvss_base_score=5.0), None),
    (item(title="Weak Ciphers", vector="", score=7.8), None),
    (item(title="Timestamps", severity=0, vector="", score=0, cves=["CVE-2020-0002"]), None),
]


def test_the_mapping(site):
    scan = {f"10.0.0.{n}": [text.replace('pluginID="1"', f'pluginID="{n}"')] for n, (text, _) in enumerate(CASES, 1)}
    network = site.run(
        scan=nessus(scan),
        kev="cveID,dateAdded\nCVE-2020-0001,2020-01-01\n",
        epss="cve,epss\nCVE-2020-0002,0.97\nCVE-2020-0003,0.001\n",
    )
    for host, (text, expected) in zip(network.hosts.values(), CASES, strict=True):
        found = [network.weaknesses[name] for name in host.weaknesses if network.weaknesses[name].source]
        assert [(each.service or each.kind, each.grants, each.probability) for each in found] == [expected] * bool(
            expected
        ), text
        assert len(host.other_findings) == (expected is None)


def test_the_manual_gives_every_setting_and_its_default():
    page = (TUTORIAL.parents[1] / "docs" / "import.md").read_text()
    for name, default in vars(Settings()).items():
        assert re.search(f"`{name}`" + ("" if isinstance(default, str) else rf"(,| \|) {default:g}\b"), page), name


def test_a_finding_with_many_cves_is_one_fix_even_from_two_scanners(site):
    cves = [f"CVE-2020-{n}" for n in range(1000, 1093)]
    other = f'IP,Port,Port Protocol,CVSS,NVT Name,NVT OID,CVEs\n10.0.0.2,443,tcp,9.8,Flaws,1.2,"{",".join(cves)}"\n'
    network = site.run(scan=nessus({"10.0.0.2": [item(cves=cves)]}), other=other)
    [weakness] = network.weaknesses.values()
    assert (len(weakness.cves), weakness.fix_effort, site.result.findings) == (93, 1, 2)


def test_the_agent_scan_opens_no_service(samples, site):
    network = site.run(samples / "inventory" / "nessus_agent_trimmed.nessus")
    assert {each.kind for each in network.weaknesses.values()} == {"local", "entry"}


def test_a_way_to_root_is_assumed_only_where_no_scanner_looked(site):
    user, inside = item(cvss_vector=PARTIAL), item(2, 0, "Packages", 0, "", 0, plugin_type="local")
    network = site.run(scan=nessus({"10.0.0.2": [user], "10.0.0.3": [user, inside]}))
    assert [len(host.weaknesses) for host in network.hosts.values()] == [2, 1]
    assert network.weaknesses["unseen-local-flaw"].source is None


def test_a_scan_alone_is_open_and_says_so(site):
    network = site.run(TUTORIAL / "january.nessus")
    reach = Reach(network)
    for origin, host in itertools.product(network.zones, network.hosts):
        assert reach.crossing([origin], None, host, "ssh")
    assert max(network.targets, key=lambda name: network.hosts[name].value) == "db"
    assert "all of it is allowed" in network.assumptions[0] and any(
        "guesses: db" in each for each in network.assumptions
    )


def test_hosts_are_merged_by_address_and_by_a_name_that_only_one_has(site):
    network = site.run(
        hosts="Host,IP,Zone\nfw,10.0.1.1,\nFW,10.0.2.1,\nmail,,mx\nnode-a,10.0.9.9,\nnode-b,10.0.9.9,\n",
        first=nessus({"10.0.1.1": [item()], "10.0.2.1": [item(2)], "10.0.1.5 mail.a.example": [item()]}),
        second=nessus({"10.0.3.1 www.example": [], "10.0.3.2 www.example": [], "10.0.3.3 db.a.example": []}),
        third=nessus({"10.0.4.3 db.b.example": [], "10.0.3.1": [item()]}),
    )
    assert {name: (host.zones, len(host.weaknesses)) for name, host in network.hosts.items()} == {
        "fw": (("10.0.1.0/24", "10.0.2.0/24"), 2),
        "mail": (("mx",), 1),
        "node-a": (("10.0.9.0/24",), 0),
        "node-b": (("10.0.9.0/24",), 0),
        "www.example": (("10.0.3.0/24",), 1),
        "10.0.3.2": (("10.0.3.0/24",), 0),
        "db.a.example": (("10.0.3.0/24",), 0),
        "db.b.example": (("10.0.4.0/24",), 0),
    }


@pytest.mark.parametrize("seed", range(12))
def test_exactly_the_listed_flows_pass(tmp_path, seed):
    """Against a plain reading of the rows by address and port."""
    chance, ports = random.Random(seed), {22: "ssh", 443: "https", 8000: "tcp-8000", 8001: "tcp-8001"}
    addresses = [f"10.0.{zone}.{last}" for zone in (1, 2, 3) for last in (1, 2, 200)]
    ends = [*addresses, *(f"10.0.{zone}.0/{bits}" for zone in (1, 2, 3) for bits in (24, 25)), "10.0.0.0/16"]
    services = {"ssh": {22}, "443": {443}, "8000-8005": {8000, 8001}, "any": set(ports), "udp/22": set(), "none": set()}
    rows = [(chance.choice([*ends, "internet"]), chance.choice(ends), chance.choice(list(services))) for _ in range(7)]
    rows.append(("10.0.0.0/16", "internet", "any"))
    network = Site(tmp_path).run(
        scan=nessus({address: [item(port, port) for port in ports] for address in addresses}),
        flows="Source,Destination,Port\n" + "".join(",".join(row) + "\n" for row in rows),
    )
    reach = Reach(network)

    def within(address, end):
        return address == end or (
            "internet" not in (address, end) and ipaddress.ip_address(address) in ipaddress.ip_network(end)
        )

    for origin, host, port in itertools.product(["internet", *addresses], addresses, ports):
        listed = any(within(origin, a) and within(host, b) and port in services[name] for a, b, name in rows)
        zones = network.hosts[origin].zones if origin in network.hosts else [origin]
        assert bool(reach.crossing(zones, origin, host, ports[port])) == (listed or origin[:7] == host[:7])


def test_a_zone_that_no_flow_mentions_stays_open(site):
    network = site.run(TUTORIAL / "january.nessus", TUTORIAL / "zones.csv", flows="From,To,Port\ninternet,dmz,443\n")
    reach = Reach(network)
    passes = [
        bool(reach.crossing([zone], None, host, "ssh")) for zone in ("internet", "office") for host in ("shop", "db")
    ]
    assert passes == [False, True, True, True]


@pytest.mark.parametrize(
    ("table", "says"),
    [
        ("From,To,Port\ninternet,dzm,443\n", "line 2: to: there is no zone or host named 'dzm'"),
        ("From,To,Port\ninternet,shop,htps\n", "line 2: services: 'htps' has the unknown service 'htps'. Did you mean"),
        ("Zone,Range\ndmz,10.0.1.0\n", "line 2: range: '10.0.1.0' has no length"),
        ("Setting,Value\nchance_others,0.1\n", "Did you mean 'chance_other'?"),
        ("Account,Opens,Service\nops,db,1-5\n", "line 2: service: '1-5' is not one service"),
    ],
)
def test_a_bad_row_is_named(site, table, says):
    with pytest.raises(InputError) as error:
        site.run(TUTORIAL / "january.nessus", table=table)
    assert says in str(error.value)


def test_an_account_on_several_hosts_is_stored_on_each(site):
    network = site.run(TUTORIAL / "january.nessus", accounts="Account,Host\nadmin,desk-*\nadmin,files\n")
    assert (network.credentials["admin"].service, network.credentials["admin"].opens) == (
        "smb",
        ("desk-1", "desk-2", "files"),
    )
    assert [name for name, host in network.hosts.items() if host.stores] == ["files", "desk-1", "desk-2"]


def test_secrets_are_not_copied_and_text_stays_text(site):
    scan = nessus({"10.0.0.2 =1+1": [item(title="=HYPERLINK(1)", plugin_output="hunter2", description="hunter2")]})
    site.run(
        scan=scan.replace("<Report>", "<Policy><value>hunter2</value></Policy><Report>"),
        accounts="Account,Hosts,Password,Notes\nops,10.0.0.2,hunter2,hunter2\n",
    )
    cells = [cell for grid in openpyxl.load_workbook(site.book) for row in grid.rows for cell in row]
    assert "=1+1" in [cell.value for cell in cells] and "f" not in {cell.data_type for cell in cells}
    assert "hunter2" not in f"{site.snapshot()} {site.result} {[cell.value for cell in cells]}"
