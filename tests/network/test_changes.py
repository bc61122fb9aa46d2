"""Changes, their files and their diffs."""

import random

import pytest
import yaml

import stockade
from stockade.network import changes as c
from stockade.network.candidates import candidates
from stockade.network.change_file import changes_text
from stockade.network.needs import Reliance
from stockade.network.review import review
from stockade.network.write import network_text
from tests.networks import CLINIC, build, gets_through, plain_file, random_file, with_needs

EVERY_KIND = """\
version: 1
changes:
  - {change: fix, weakness: phishing, hosts: [desk-1, desk-2]}
  - {change: close-rule, from: office, to: servers, services: ssh}
  - {change: stop-service, service: ssh, hosts: web}
  - {change: remove-credential, credential: dba, hosts: desk-3}
  - {change: rotate-credential, credential: dba}
  - {change: add-host, name: spare, host: {zone: servers, weaknesses: weak-db-login}}
  - {change: split-zone, zone: servers, hosts: db, into: vault}
  - {change: remove-host, hosts: desk-40}
  - {change: scale-odds, weaknesses: old-cms, factor: 0.5, effort: 7}
  - {change: shuffle-addresses, zones: office, seed: 3}
"""


@pytest.fixture
def read(tmp_path):
    def from_text(text, network=None):
        (tmp_path / "changes.yaml").write_text(text)
        return stockade.load_changes(tmp_path / "changes.yaml", network or build(CLINIC))

    return from_text


def test_every_kind_does_what_it_says(read, load):
    before, changes = build(CLINIC), read(EVERY_KIND)
    assert {type(each) for each in changes} == set(c.KINDS.values())
    after = c.apply_all(before, changes)
    hosts = after.hosts
    assert ["phishing" in hosts[f"desk-{n}"].weaknesses for n in (1, 2, 3)] == [False, False, True]
    assert [(rule.to, rule.allow) for rule in after.firewall if rule.source == ("office",)] == [
        (("servers", "vault"), ("postgres",))
    ]
    assert hosts["web"].services == ("https",) and hosts["spare"].services == ("postgres",)
    assert not any(host.stores for host in hosts.values())
    assert hosts["db"].zones == ("vault",) and "desk-40" not in hosts
    assert after.weaknesses["old-cms"].probability == 0.3
    assert all(list(hosts)[n] != f"desk-{n}" for n in range(1, 40)) and next(iter(hosts)) == "web"
    assert [each.effort_on(before) for each in changes] == [2, 1, 2, 0.5, 0.5, 2, 4, 5, 7, 1]
    assert plain_file(load(network_text(after))) == plain_file(after)
    assert plain_file(before) == plain_file(build(CLINIC))
    assert read(changes_text(each.entry() for each in changes)) == changes


def test_a_diff_shows_only_the_lines_that_change(read):
    [fix] = read("- {change: fix, weakness: phishing, hosts: desk}")
    assert fix.diff(build(CLINIC)).splitlines() == [
        " hosts:",
        "-  desk: {zone: office, os: windows, count: 40, weaknesses: [phishing, local-admin], stores: [dba]}",
        "+  desk: {zone: office, os: windows, count: 40, weaknesses: [local-admin], stores: [dba]}",
    ]
    network = build(CLINIC)
    for change in read(EVERY_KIND):
        old, new = (network_text(each).splitlines() for each in (network, change.apply(network)))
        signed = {sign: {line[1:] for line in change.diff(network).splitlines() if line[0] == sign} for sign in "+-"}
        assert signed["+"] | signed["-"]
        assert set(new) - set(old) <= signed["+"] <= set(new) and set(old) - set(new) <= signed["-"] <= set(old)
        network = change.apply(network)


def test_people_s_spellings_read_alike(read):
    typed = "- {Change: Close Rule, From: OFFICE, TO: Servers, Service: SSH}\n"
    typed += "- {change: FIX, weakness: Phishing, host: Desk}"
    clean = "- {change: close-rule, from: office, to: servers, services: ssh}\n"
    clean += "- {change: fix, weakness: phishing, hosts: desk}"
    assert read(typed) == read(clean)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("{change: fix, weakness: phishing, hosts: dsk}", "no host named 'dsk'. Did you mean 'desk'?"),
        ("{change: fix, weakness: phishing, hosts: [desk, db]}", "'db' does not have it"),
        ("{change: fix, weakness: phishing, hosts: }", "is blank"),
        ("{change: fix, weakness: phishing, hosts: ' , '}", "is blank"),
        ("{change: fix, weakness: fishing}", "no weakness named 'fishing'"),
        ("{change: fix}", "weakness: is missing"),
        ("{change: patch}", "no change 'patch'"),
        ("fix phishing", "needs one `change:`"),
        ("{change: close-rule, from: servers, to: dmz}", "changes nothing"),
        ("{change: close-rule, from: dmz, to: servers, services: postgress}", "Did you mean 'postgres'?"),
        ("{change: split-zone, zone: dmz, hosts: db, into: new}", "'db' is not in the zone 'dmz'"),
        ("{change: split-zone, zone: dmz, hosts: web, into: Office}", "'Office' is taken"),
        ("{change: add-host, name: new, host: {zone: moon}}", "no zone named 'moon'"),
        ("{change: remove-host, hosts: [web, desk, db]}", "would leave no host"),
        ("{change: scale-odds, factor: -1}", "'-1' must be at least 0"),
        ("{change: scale-odds, factor: 0.5, efort: 2}", "Did you mean 'effort'?"),
    ],
)
def test_a_bad_change_is_named_with_its_line(read, entry, cause):
    with pytest.raises(stockade.InputError, match=r"changes\.yaml, line 3") as error:
        read(f"changes:\n  - {{change: shuffle-addresses}}\n  - {entry}\n")
    assert cause in str(error.value)


def test_a_later_format_is_refused(read):
    with pytest.raises(stockade.InputError, match="upgrade Stockade"):
        read("version: 2\nchanges: []")


@pytest.mark.parametrize("seed", range(60))
def test_all_the_candidates_together_cut_no_need(seed, load):
    network = build(with_needs(random_file(seed, 7), seed))
    offered = sorted(
        candidates(network), key=lambda each: (isinstance(each, c.RemoveHost), isinstance(each, c.SplitZone))
    )
    hardened = load(network_text(c.apply_all(network, offered)))
    before, after = plain_file(network), plain_file(hardened)
    for need in network.needs.values():
        for server in need.to:
            assert need.service in after["hosts"][server]["services"]
            for client in [None] if need.source == ("internet",) else Reliance(network).clients(need):
                assert gets_through(after, client, server, need.service) == gets_through(
                    before, client, server, need.service
                )
                for key in before["hosts"][client]["stores"] if client else ():
                    used = before["credentials"][key]
                    if used["service"] == need.service and server in used["opens"]:
                        assert key in after["hosts"][client]["stores"] and server in after["credentials"][key]["opens"]


def test_what_is_locked_is_never_offered():
    file = yaml.safe_load(CLINIC)
    file["hosts"]["spare"] = {"zone": "servers"}
    words = {"web", "phishing", "dba", "from office", "Split"}

    def mentioned():
        return {word for word in words for change in candidates(build(file)) if word in str(change)}

    assert mentioned() == words
    for record in (
        file["hosts"]["web"],
        file["weaknesses"]["phishing"],
        file["credentials"]["dba"],
        file["firewall"][2],
        file["zones"]["servers"],
    ):
        record["locked"] = True
    assert mentioned() == set()


def test_a_rotation_spares_a_locked_holder():
    file = yaml.safe_load(CLINIC)
    file["hosts"]["desk"]["locked"] = True
    assert not any("dba" in str(change) for change in candidates(build(file)))


def test_listing_a_group_s_members_does_not_make_them_redundant(load):
    pair = CLINIC.replace("value: 100", "value: 100, count: 2")
    for servers, redundant in (("db", True), ("[db-1, db-2]", False)):
        network = build(pair + f"needs: {{n: {{from: web, to: {servers}, service: postgres}}}}")
        assert bool(network.needs["n"].redundant) == load(network_text(network)).needs["n"].redundant == redundant


@pytest.mark.parametrize("name", ["clinic", "manufacturer", "university", "medium"])
def test_a_written_network_keeps_its_groups_and_meaning(name, load):
    network = stockade.load_network(name)
    changed = c.apply_all(
        network, random.Random(0).sample([each for each in candidates(network) if isinstance(each, c.Fix)], 3)
    )
    assert load(network_text(network)).groups == network.groups
    assert plain_file(load(network_text(changed))) == plain_file(changed)
    assert review(load(network_text(changed))).findings < review(network).findings
