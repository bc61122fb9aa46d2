"""Tables that people and inventories wrote with no thought of Stockade."""

import pytest

from stockade import InputError
from stockade.network.importing import cells
from stockade.network.importing.services import spans
from stockade.network.reach import Reach
from tests.scans import TUTORIAL

SCAN, ZONES = TUTORIAL / "january.nessus", TUTORIAL / "zones.csv"


def test_values_are_words_numbers_or_money():
    typed = {"Tier 2": 50, "1 - most critical": 100, "Non-critical": 1, "yes": 100, "No": 0, "2,5": 2.5}
    typed |= {"$1,250,000": 1_250_000, "1.500,50 €": 1500.5, "3": 3}
    assert {text: cells.worth(text) for text in typed} == typed


@pytest.mark.parametrize(
    ("typed", "ports"),
    [
        ("HTTPS (8443), 22 (ssh)", "tcp 8443, udp 8443, tcp 22, udp 22"),
        ("http/https", "tcp 80, tcp 443"),
        ("TCP/UDP 53", "tcp 53, udp 53"),
        ("tcp/80/443", "tcp 80, tcp 443"),
        ("80/443/tcp; UDP 123", "tcp 80, tcp 443, udp 123"),
    ],
)
def test_ports_as_people_write_them(typed, ports):
    found = [each for each in spans(typed) if each.protocol != "sctp"]
    assert ", ".join(f"{each.protocol} {each.first}" for each in found if each.first == each.last) == ports
    assert len(found) == ports.count(",") + 1


@pytest.mark.parametrize(
    "table",
    [
        "Zone,IP address,Mask\ndmz,10.0.1.0,255.255.255.0\n",
        "Zone,IP range\ndmz,10.0.1.1 - 254\n",
        'Zone,CIDR block\ndmz,"10.0.8.0/24\n10.0.1.0/24"\n',
        "Zone,Range\ndmz,10.0.8.0/24 10.0.1.0/24\ninternet,0.0.0.0/0\n",
        'VID,Name,Site,Prefixes,Status\n10,dmz,HQ,"10.0.1.0/24,10.0.8.0/24",Active\n20,voice,HQ,,Active\n',
    ],
)
def test_tables_of_zones(site, table):
    network = site.run(SCAN, zones=table)
    assert [name for name, host in network.hosts.items() if host.zones == ("dmz",)] == ["shop", "mail"]
    assert len(network.hosts) == 9 and network.hosts["db"].zones == ("10.0.2.0/24",)


@pytest.mark.parametrize(
    "table",
    [
        "From \\ To,dmz,servers\ninternet,443,-\ndmz,yes,deny\n",
        "Source,Destination,Port/Protocol,Enabled\ninternet,dmz,443/tcp,yes\nany,any,any,no\n",
        "Source Zone,Source Address,Destination Zone,Destination Address,Service\nuntrust,any,any,10.0.1.10,443\n",
        "src_cidr,dst_cidr,dst_ports\nuplink,10.0.1.0/24,443\n",
    ],
)
def test_tables_of_flows(site, table):
    closed = "From,To,Port,Action\nany,any,any,deny\n"
    reach = Reach(site.run(SCAN, ZONES, outside="Zone,Range\nuplink,any\nuntrust,\n", flows=table, rest=closed))
    tried = [(host, service) for host in ("shop", "db") for service in ("https", "ssh")]
    assert [each for each in tried if reach.crossing(["internet"], None, *each)] == [("shop", "https")]


def test_flows_that_are_read_generously_say_so(site):
    flows = "From,To,Port,Action\ninternet,dmz,22,deny\ninternet,dmz,any,allow\ndmz,servers,,allow\n"
    assumed = " ".join(site.run(SCAN, ZONES, flows=flows).assumptions)
    assert "denies: flows, line 3." in assumed and "allow all: flows, line 4." in assumed


def test_a_cross_in_a_grid_is_not_guessed_at(site):
    with pytest.raises(InputError, match="line 2: services: 'X'"):
        site.run(SCAN, ZONES, flows="From/To,dmz\ninternet,X\n")


def test_what_a_spreadsheet_respells_is_still_the_same(site):
    scan = 'Plugin ID,Risk,Host,Port,Name\n42873,High,b\u00fcro,80,Flaw\n"42,873",High,bu\u0308ro,80.0,Flaw\n'
    assert {name: host.weaknesses[:-1] for name, host in site.run(scan=scan).hosts.items()} == {
        "büro": ("flaw-42873-http",)
    }


def test_untidy_lists_of_hosts_and_accounts(site):
    network = site.run(
        devices="Name,Status,Role,Management IP\nfw,Active,,10.0.1.1 (eth0) / 10.0.2.1\n,Active,Patch panel,\n"
        "new,Active,,TBD\n",
        jewels="FQDN,Crown jewel\nfw.example,x\n",
        accounts='Service account,Assets,Privilege\nops,"fw\nnew",Domain Admins\nweb,fw new,user\n',
    )
    assert {name: (len(host.zones), host.value) for name, host in network.hosts.items()} == {
        "fw": (2, 100),
        "new": (1, 0),
    }
    assert [(each.opens, each.grants) for each in network.credentials.values()] == [
        (("fw", "new"), "root"),
        (("fw", "new"), "user"),
    ]
    assert any("no name or address: 1" in line for line in site.result.skipped)
