"""The XML of Nmap, Nessus and OpenVAS."""

import re
from collections.abc import Callable, Hashable
from pathlib import Path
from xml.etree.ElementTree import Element

from stockade.core.errors import quote
from stockade.network.fields import probability
from stockade.network.importing import cells
from stockade.network.importing.evidence import Check, Port, Sighting, Source, cves_in, one_line
from stockade.network.importing.xml_records import XmlFile

_NESSUS_EXPLOITED = (
    "exploited_by_malware",
    "exploited_by_nessus",
    "exploit_framework_canvas",
    "exploit_framework_core",
    "exploit_framework_metasploit",
)
_OPENVAS_INSIDE = ("package", "package_unreliable", "registry", "executable_version", "executable_version_unreliable")
_VULNERS_LINE = re.compile(
    r"^\s*(?:(cpe:\S+?|\S.*):|(\S+)\s+(\d{1,2}\.\d)\s+http\S+(\s+\*EXPLOIT\*)?)\s*$", re.MULTILINE
)


def read_xml(path: Path) -> Source:
    xml = XmlFile(path)
    if xml.root not in _FORMATS:
        xml.fail(
            f"is XML of an unknown format, which starts with {quote(xml.root)}. "
            "Import reads the XML of Nmap (-oX), Nessus (.nessus, version 2) and OpenVAS."
        )
    name, read = _FORMATS[xml.root]
    read(xml, source := Source(str(path), name, "scan"))
    return source


def _nmap(xml: XmlFile, source: Source) -> None:
    for _, record in xml.records({"host"}):
        if any(status.get("state") != "up" for status in record.iterfind("status")):  # Masscan writes no status.
            source.skip("addresses at which no host is up")
            continue
        labels = [each.get("addr", "") for each in record.iterfind("address") if each.get("addrtype") != "mac"]
        if not any(map(one_line, labels)):
            xml.fail("a host has no address. Export the scan again.")
        host = source.host(labels[0])
        host.known_as(*labels, *(each.get("name") for each in record.iterfind("hostnames/hostname")))
        host.has_macs(" ".join(each.get("addr", "") for each in record.iterfind("address[@addrtype='mac']")))
        systems = [each.get("name") for each in record.iterfind("os/osmatch")]
        systems += [each.get("ostype") for each in record.iterfind("ports/port/service")]
        host.system = host.system or one_line(next(filter(None, systems), ""))
        for entry in record.iterfind("ports/port"):
            port = cells.port(entry.get("protocol", ""), xml.read("portid", entry.get("portid"), cells.port_number))
            if not port or entry.find("state[@state='open']") is None:
                source.skip("ports that are not known to be open")
                continue
            host.ports.add(port)
            for script in entry.iterfind("script[@id='vulners']"):
                _vulners(xml, source, host, port, script)
        for script in record.iterfind(".//script"):
            if script.get("id") != "vulners":
                source.skip("results of scripts other than vulners")


def _vulners(xml: XmlFile, source: Source, host: Sighting, port: Port, script: Element) -> None:
    """All that it lists for one version of a product is mended by one upgrade, and so is one check."""
    entries = [
        (table.get("key", ""), {each.get("key", ""): each.text or "" for each in entry})
        for table in script.iterfind("table")
        for entry in table.iterfind("table")
    ]
    product = ""
    for heading, name, score, exploit in () if entries else _VULNERS_LINE.findall(script.get("output", "")):
        product = heading or product  # Early versions of the script write only text.
        entries += [(product, {"id": name, "cvss": score, "is_exploit": str(bool(exploit))})] * bool(name)
    products: dict[str, list[dict[str, str]]] = {}
    for product, entry in {entry.get("id"): (product, entry) for product, entry in entries}.values():
        products.setdefault(one_line(product).removeprefix("cpe:/a:"), []).append(entry)
    for product, listed in products.items():
        flaws = [each for each in listed if cves_in([name := each.get("id", "")]) == (name,)]
        score = max(xml.read("cvss", each.get("cvss"), cells.cvss_score) or 0.0 for each in flaws or listed)
        check = Check(
            "Nmap vulners",
            product,
            f"Known flaws of {product.replace(':', ' ')}",
            rating=max(1, cells.rating_of(score)),
            score=score,
            cves=cves_in(each["id"] for each in flaws),
            inside=False,
            exploit=any(cells.is_set(each.get("is_exploit")) for each in listed),
        )
        source.add(host, source.learn(check), port, len(listed))


def _nessus(xml: XmlFile, source: Source) -> None:
    seen: dict[Hashable, Check] = {}
    ports: dict[Hashable, Port | None] = {}
    current, host = None, Sighting()
    for parent, record in xml.records({"HostProperties", "ReportItem"}):
        if parent is not current:
            current, host = parent, _report_host(xml, source, parent, record)
        if record.tag == "HostProperties":
            continue
        signature = (record.get("pluginID"), record.get("severity"), *[each.text for each in record.findall("cve")])
        if signature not in seen:
            source.learn(seen.setdefault(signature, _plugin(xml, record)))
        if (typed := (record.get("protocol", ""), record.get("port"))) not in ports:
            ports[typed] = cells.port(typed[0], xml.read("port", typed[1], cells.port_number))
        source.add(host, seen[signature], ports[typed])


def _report_host(xml: XmlFile, source: Source, parent: Element, first: Element) -> Sighting:
    """Hosts that agents report can share a name, so the address tells them apart."""
    tags, name = {tag.get("name"): tag.text or "" for tag in first.iterfind("tag")}, parent.get("name")
    if not (key := one_line(tags.get("host-ip")) or one_line(name)):
        xml.fail("a ReportHost has no name. Export the scan again.")
    host = source.host(key)
    host.known_as(key, tags.get("hostname"), tags.get("host-fqdn"), name, tags.get("netbios-name"))
    host.has_macs(tags.get("mac-address", ""))
    host.system = one_line(tags.get("operating-system") or tags.get("os"))
    return host


def _plugin(xml: XmlFile, item: Element) -> Check:
    def text(tag: str) -> str:
        return one_line(item.findtext(tag), 300)

    if not (number := one_line(item.get("pluginID"))):
        xml.fail("a ReportItem has no pluginID. Export the scan again.")
    new = "cvss3" if text("cvss3_base_score") or not text("cvss4_base_score") else "cvss4"
    return Check(
        "Nessus plugin",
        number,
        one_line(item.get("pluginName")) or text("plugin_name"),
        text("synopsis"),
        cells.rating(item.get("severity", "")),
        xml.read(f"{new}_base_score", text(f"{new}_base_score"), cells.cvss_score),
        xml.read("cvss_base_score", text("cvss_base_score"), cells.cvss_score),
        text(f"{new}_vector"),
        text("cvss_vector"),
        cves_in(each.text for each in item.findall("cve")),
        cells.found_inside(text("plugin_type"), item.get("pluginFamily", "")),
        cells.is_set(text("exploit_available")),
        bool(text("cisa-known-exploited")) or any(cells.is_set(text(tag)) for tag in _NESSUS_EXPLOITED),
        xml.read("epss_score", text("epss_score"), probability) or 0.0,
    )


def _openvas(xml: XmlFile, source: Source) -> None:
    systems: dict[str, dict[str | None, str | None]] = {}
    for parent, record in xml.records({"result", "host", "errors"}):
        if record.tag == "host" and (address := one_line(record.findtext("ip"))):
            details = {each.findtext("name"): each.findtext("value") for each in record.iterfind("detail")}
            systems[address] = {name: details.get(name) for name in ("best_os_txt", "hostname", "MAC")}
        if record.tag != "result" or parent.tag not in ("results", "get_results_response"):
            continue
        if not (address := one_line(record.findtext("host"))):
            source.skip("results that name no host")
            continue
        host = source.host(address)
        host.known_as(address, record.findtext("host/hostname"))
        match = re.search(r"(\d+)/([a-z]+)", record.findtext("port", ""))  # not general/tcp
        port = cells.port(match[2], xml.read("port", match[1], cells.port_number)) if match else None
        source.learn(check := _nvt(xml, record))
        source.add(host, check, port)
    for address in systems.keys() & source.hosts.keys():
        host, details = source.hosts[address], systems[address]
        host.known_as(details["hostname"])
        host.has_macs(details["MAC"] or "")
        host.system = one_line(details["best_os_txt"])


def _nvt(xml: XmlFile, result: Element) -> Check:
    def text(path: str) -> str:
        return one_line(result.findtext(path), 300)

    nvt, title = result.find("nvt"), one_line(text("nvt/name") or text("name"))
    tags = dict(tag.partition("=")[::2] for tag in result.findtext("nvt/tags", "").split("|"))
    vector = one_line(tags.get("cvss_base_vector")) or text("nvt/severities/severity/value")
    score = xml.read("severity", text("severity") or text("nvt/cvss_base"), cells.cvss_score)
    listed = [ref.get("id") for ref in result.iterfind("nvt/refs/ref") if ref.get("type", "").lower() == "cve"]
    oid = one_line(None if nvt is None else nvt.get("oid")) or title
    return Check(
        "OpenVAS test",
        oid,
        title,
        one_line(tags.get("summary"), 300),
        cells.rating_of(score),
        score,
        vector=vector if vector.startswith("CVSS:") else "",
        old_vector="" if vector.startswith("CVSS:") else vector,
        cves=cves_in([*listed, result.findtext("nvt/cve"), oid]),
        inside=text("qod/type") in _OPENVAS_INSIDE or bool(cells.found_inside("", text("nvt/family"))),
        exploited=text("qod/type") == "exploit",
        epss=xml.read("epss", text("nvt/epss/max_epss/score"), probability) or 0.0,
    )


_FORMATS: dict[str, tuple[str, Callable[[XmlFile, Source], None]]] = {
    "nmaprun": ("Nmap XML", _nmap),
    "NessusClientData_v2": ("Nessus XML", _nessus),
    "report": ("OpenVAS XML", _openvas),
    "get_reports_response": ("OpenVAS XML", _openvas),
    "get_results_response": ("OpenVAS XML", _openvas),
}
