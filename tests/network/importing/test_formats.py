"""Each format is read as its makers write it and as people save it, and anything else is refused with its cause."""

import contextlib
import csv
import gzip
import io
import json
import random
import zipfile

import openpyxl
import pytest

import stockade
from stockade import InputError
from stockade.network.importing import tables, xml_records
from stockade.network.importing.reading import read_file
from tests.scans import TUTORIAL, Site, item, nessus

NMAP = """<?xml version="1.0"?><!DOCTYPE nmaprun><nmaprun><hosthint><address addr="10.0.0.9"/></hosthint>
<host><status state="down"/><address addr="10.0.0.1" addrtype="ipv4"/></host>
<host><status state="up"/><address addr="10.0.0.2" addrtype="ipv4"/>
<hostnames><hostname name="web.example"/></hostnames>
<ports><port protocol="tcp" portid="25"><state state="filtered"/></port>
<port protocol="tcp" portid="80"><state state="open"/><script id="vulners" output=""><table key="cpe:/a:x:httpd:2">
<table><elem key="id">CVE-2020-1111</elem><elem key="cvss">9.8</elem></table>
<table><elem key="id">MSF:CVE-2020-2222</elem><elem key="cvss">10</elem><elem key="is_exploit">true</elem></table>
</table></script></port><port protocol="tcp" portid="22"><state state="open"/>
<script id="vulners" output="&#xa; cpe:/a:x:sshd:7: &#xa; CVE-2020-3333&#x9;5.0&#x9;https://example.org/a"/></port>
</ports></host></nmaprun>"""
OPENVAS = """<report><report><ports><port>80/tcp<host>10.0.0.2</host></port></ports><results>
<result><name>x</name><host>10.0.0.2<hostname>web</hostname></host><port>http (80/tcp)</port><severity>9.8</severity>
<nvt oid="1.3.6.1.4.1.25623.1.0.1234"><name>Web flaw</name><refs><ref type="cve" id="CVE-2020-1111"/></refs></nvt>
<detection><result><details/></result></detection></result>
<result><host>10.0.0.2</host><port>general/tcp</port><severity>-1</severity>
<nvt oid="7"><name>Noise</name></nvt></result>
</results><host><ip>10.0.0.2</ip><detail><name>best_os_txt</name><value>Ubuntu</value></detail></host></report></report>"""
NESSUS_CSV = """Plugin ID,CVE,CVSS v2.0 Base Score,Risk,Host,Protocol,Port,Name,Plugin Output,CVSS v3.0 Base Score
11,CVE-2020-1111,10.0,Critical,10.0.0.2,tcp,80,Web flaw,"two
lines",9.8
11,CVE-2020-4444,10.0,Critical,10.0.0.2,tcp,80,Web flaw,x,9.8
12,,1.0,Low,10.0.0.3,tcp,0,Trifle,x,
"""
TENABLE_SC = """Plugin,Plugin Name,Severity,IP Address,Protocol,Port,Exploit?,DNS Name,NetBIOS Name,CVE,State
11,Web flaw,Critical,10.0.0.2,TCP,80,Yes,web.example,SHOP\\WEB,"CVE-2020-1111,CVE-2020-4444",Active
13,Old flaw,Critical,10.0.0.2,TCP,81,Yes,web.example,,CVE-2020-5555,Fixed
"""
OPENVAS_CSV = (
    "IP,Hostname,Port,Port Protocol,CVSS,Severity,NVT Name,NVT OID,CVEs\n10.0.0.2,web,80,tcp,9.8,High,Web flaw,1.2,\n"
)
KEV = json.dumps({"vulnerabilities": [{"cveID": "CVE-2020-1111"}]})
EPSS = "#model_version:v1,score_date:2026-01-01\ncve,epss,percentile\nCVE-2020-1111,0.25,0.9\n"
TABLES = {path.name: path.read_text() for path in sorted(TUTORIAL.glob("*.csv"))}


def as_xlsx(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        grid = book.create_sheet(name)
        for row in rows:
            grid.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def rewritten(text, change=str, **dialect):
    csv.writer(out := io.StringIO(), **dialect).writerows(map(change, row) for row in csv.reader(io.StringIO(text)))
    return out.getvalue()


def essence(network):
    """Without the lines that things came from, and the letter case of names."""
    hidden = {"description": True, "source": True}
    skipped = {"firewall": {"__all__": {"description"}}, "credentials": {"__all__": hidden}, "file": True}
    return network.model_dump_json(exclude=skipped | {"need_lines": True, "weaknesses": {"__all__": hidden}}).lower()


def test_every_sample_imports_with_its_true_counts(samples, tmp_path):
    folder, checked = samples / "inventory", 0
    for entry in json.loads((folder / "index.json").read_text())["files"]:
        true = entry["counts"]
        if "rows" in true:
            assert [source.records for source in read_file(folder / entry["file"])] == [true["rows"]]
            continue
        (site := Site(tmp_path / entry["file"])).run(folder / entry["file"], folder / "kev_excerpt.json")
        names = {"hosts": "hosts_up", "cves": "distinct_cves"}
        for name in ("hosts", "open_ports", "findings", "findings_above_info", "cves", "cves_in_kev"):
            assert getattr(site.result, name) == true.get(names.get(name, name), true["findings"]), (
                entry["file"],
                name,
            )
        checked += 1
    assert checked == 7


def test_the_testbed_gives_paths_that_cite_findings(samples, site):
    network = site.run(*(samples / "inventory").glob("testbed_*"))
    assert {name: host.value for name, host in network.hosts.items() if host.value > 1} == {
        "linux-user-1": 7,
        "linux-user-2": 30,
    }
    assert set(network.hosts["router"].zones) == {"user-lan", "dmz", "internet"}
    [reached] = [each for each in stockade.pentest(network, effort="quick").targets if each.reachable]
    assert [(step.host, step.source, step.cves) for step in reached.path] == [
        ("Dmz-1", "Nessus plugin 25216 in testbed_scan.nessus", ("CVE-2007-2446",))
    ]


@pytest.mark.parametrize(
    ("text", "format", "counts"),
    [
        (NMAP, "Nmap XML", (1, 2, 3, 2)),
        (OPENVAS, "OpenVAS XML", (1, 1, 2, 1)),
        (NESSUS_CSV, "Tenable CSV", (2, 1, 3, 2)),
        (TENABLE_SC, "Tenable CSV", (1, 1, 1, 2)),
        (OPENVAS_CSV, "OpenVAS CSV", (1, 1, 1, 0)),
    ],
    ids=["nmap", "openvas", "nessus-csv", "tenable-sc", "openvas-csv"],
)
def test_each_scanner_gives_the_same_weakness(site, text, format, counts):
    network, result = site.run(export=text), site.result
    assert (result.files[0].format, (result.hosts, result.open_ports, result.findings, result.cves)) == (format, counts)
    assert [(each.service, each.grants) for each in network.weaknesses.values()] == [("http", "root")]


SAVINGS = {
    "semicolons and decimal commas": lambda text: rewritten(text, _with_decimal_comma, delimiter=";"),
    "tabs": lambda text: rewritten(text, delimiter="\t", quoting=csv.QUOTE_ALL),
    "a mark and Windows lines": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "capitals": str.upper,
    "blank rows": lambda text: "\n" + text.replace("\n", "\n,,\n\n"),
    "a title": lambda text: "Our estate, as of March\n\n" + text,
    "a workbook": lambda text: as_xlsx(Data=[["Title"], [], *csv.reader(io.StringIO(text))]),
}


def _with_decimal_comma(cell):
    return cell.replace(".", ",") if cell.count(".") == 1 else cell


@pytest.mark.parametrize("saving", SAVINGS)
def test_tables_as_people_save_them_give_the_same_network(tmp_path, saving):
    files = TABLES | {"more.csv": "Host,IP,Value\nextra,10.0.0.2,0.75\n", "scan.csv": NESSUS_CSV.replace("\nl", " l")}
    clean = Site(tmp_path / "clean").run(TUTORIAL / "january.nessus", **files)
    saved = Site(tmp_path / "saved").run(
        TUTORIAL / "january.nessus", **{k: SAVINGS[saving](v) for k, v in files.items()}
    )
    assert clean.hosts["extra"].value == 0.75
    assert essence(saved).replace(", sheet data", "") == essence(clean)


def test_scores_that_lost_their_point_get_it_back(site):
    network = site.run(scan=NESSUS_CSV.replace("10.0,", "100,").replace("9.8", "98").replace("1.0,", "10,"))
    assert [each.cvss for each in (*network.weaknesses.values(), *network.other_findings.values())] == [9.8, 1]


def test_netbox_exports_are_read(site):
    network = site.run(
        devices="Name,Status,Site,Role,Type,IP Address,Platform\nsw1,Active,HQ,Switch,X,10.1.0.2/24,IOS\n"
        "old,Offline,HQ,Server,X,10.1.0.3/24,\n",
        addresses="IP Address,VRF,Status,Role,Parent,DNS name\n10.2.0.2/24,—,Active,,sw1,sw1.example\n",
        prefixes="Prefix,Status,Children,VRF,VLAN,Role,Description\n10.0.0.0/8,Container,2,,,,\n"
        "10.1.0.0/24,Active,0,,Management (10),,\n10.2.0.0/24,Active,0,,,Users,\n",
    )
    assert {name: host.zones for name, host in network.hosts.items()} == {"sw1": ("Management (10)", "Users")}
    assert any("offline: 1" in line for line in site.result.skipped)


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def with_entity_in_sheet():
    with zipfile.ZipFile(io.BytesIO(as_xlsx(Data=[["Host", "IP"]]))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["xl/worksheets/sheet2.xml"] = b'<!DOCTYPE x [<!ENTITY a "b">]>' + members["xl/worksheets/sheet2.xml"]
    return zipped(**members)


SCAN = nessus({"10.0.0.2": [item(), item(2)]})
REFUSED = {
    "cut XML": (SCAN[:-60], "line 4: is truncated"),
    "unfinished Nmap": (NMAP.removesuffix("</nmaprun>"), "is truncated"),
    "cut in a quote": (NESSUS_CSV[: NESSUS_CSV.index("lines")], "line 2: is truncated"),
    "cut in a row": (NESSUS_CSV[:-12], "line 5: is truncated"),
    "cut JSON": (KEV[:-8], "is truncated"),
    "cut workbook": (as_xlsx(Data=[["Host", "IP"]])[:2000], "is truncated"),
    "entities": ('<!DOCTYPE x [<!ENTITY a "b">]>' + SCAN, "declares XML entities"),
    "outside entities": ('<!DOCTYPE x [<!ENTITY a SYSTEM "notes.txt">]>' + SCAN, "declares XML entities"),
    "entities in a sheet": (with_entity_in_sheet(), "declares XML entities"),
    "other XML": ("<issues><issue/></issues>", "XML of an unknown format, which starts with 'issues'"),
    "other JSON": ('{"runs": []}', "JSON of an unknown format"),
    "other scanner": ("IP,DNS,QID,Title,Severity\n10.0.0.2,web,1,x,5\n", "unknown format"),
    "prose": ("Dear all,\nthe scan is attached.\n", "unknown format"),
    "gzip": (gzip.compress(EPSS.encode()), "Unpack it"),
    "nothing": ("\n", "is empty"),
    "two scans": (SCAN + SCAN, "line 7: is not valid XML"),
    "Latin-1": ("Host,IP\nbüro,10.0.0.2\n".encode("latin-1"), "line 2: is not UTF-8"),
    "a bad port": (
        SCAN.replace('port="443"', 'port="4x3"').replace("4x3", "443", 1),
        "line 4: port: '4x3' is not a port",
    ),
    "a bad score": (NESSUS_CSV.replace("1.0,", "07. Mai,"), "line 5: cvss2: '07. Mai' is not a number"),
    "a bad address": ("Host,IP\n\nweb,10.0.0.256\n", "line 3: addresses: '10.0.0.256' is not an IP address"),
    "thousands": ("Host,Value\nweb,1.500\n", "line 2: value: '1.500' could have a thousands separator"),
    "a stray comma": ("Host,Value\nweb,0,5\n", "line 2: '5' lies beyond the last header"),
    "a formula with no result": (as_xlsx(D=[["Host", "Value"], ["web", "=1+1"]]), "sheet D, line 2: value: '=1+1'"),
    "no host": (KEV, "There is no host in"),
    "deep XML": ("<nmaprun>" + "<a>" * 100_000, "nested more than 40 deep"),
    "deep JSON": ('{"a":' * 100_000, "unknown format"),
    "a long record": ("<nmaprun><host>" + "<a/>" * 100_000, "in or between records"),
    "a zip bomb": (zipped(**{"[Content_Types].xml": b" " * 2_000_000}), "unpacks to more than 1 MB"),
    "a zipped scan": (zipped(scan=SCAN), "is a ZIP archive"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_bad_files_are_named_as_such_and_nothing_is_written(site, case, monkeypatch):
    monkeypatch.setattr(tables, "MAX_UNPACKED", 1 << 20)
    monkeypatch.setattr(xml_records, "MAX_GAP_TAGS", 50_000)
    with pytest.raises(InputError, match="export") as error:
        site.run(export=REFUSED[case][0])
    assert REFUSED[case][1] in str(error.value) and not site.snapshot()


def test_records_are_whole_wherever_a_chunk_ends(monkeypatch):
    [whole] = read_file(TUTORIAL / "january.nessus")
    for size in (1, 7, 300):
        monkeypatch.setattr(xml_records, "_CHUNK", size)
        assert read_file(TUTORIAL / "january.nessus") == [whole]


def mutated(content, chance):
    pieces = (b"", b"<", b">", b'"', b",", b"\n", b"\0", b"\xff", b"-1", b"9" * 30, b"/", b"&x;", b"1e999", b" ", b"*")
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(content) + 1)
        end, at = start + chance.choice((0, 1, 3, 30)), chance.randrange(len(content) + 1)
        content = content[:start] + chance.choice((*pieces, content[at : at + 12])) + content[end:]
    return content


def test_damaged_files_give_a_network_that_loads_or_an_input_error(tmp_path, monkeypatch):
    monkeypatch.setattr("stockade.network.importing.workbook.Workbook.content", lambda self: None)  # for speed
    chance, loaded = random.Random(0), 0
    seeds = [text.encode() for text in (NMAP, OPENVAS, SCAN, NESSUS_CSV, TENABLE_SC, OPENVAS_CSV, KEV, EPSS)]
    seeds += [*map(str.encode, TABLES.values()), as_xlsx(Data=[["Host", "IP"], ["web", "10.0.0.2"]])]
    company = [TUTORIAL / name for name in ("january.nessus", "zones.csv")]
    for number in range(420):
        site = Site(tmp_path / str(number))
        (path := site.folder / "file").write_bytes(mutated(seeds[number % len(seeds)], chance))
        with contextlib.suppress(InputError):
            stockade.import_network([path, *company], site.out)
        if site.out.exists():
            loaded += len(stockade.load_network(site.out).hosts) > 1
    assert 40 < loaded < 400


@pytest.mark.parametrize(
    ("title", "name"), [("Élévation à distance", "élévation-à-distance-1"), ("脆弱性", "脆弱性-1")]
)
def test_a_weakness_is_named_after_its_title_in_any_language(site, title, name):
    assert list(site.run(scan=nessus({"10.0.0.2": [item(title=title)]})).weaknesses) == [f"{name}-https"]
