"""Services are named after their ports alone, so that all scanners and all tables of flows agree."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from stockade.core.errors import closest, quote
from stockade.network.importing.cells import PROTOCOL_NUMBERS, items, port_number
from stockade.network.importing.evidence import Port

HIGH_PORTS = 32_768  # From here on, a host picks its ports anew each time that it starts.
PROTOCOLS = ("tcp", "udp", "sctp")

_TCP = (
    "ftp 21, ssh 22, telnet 23, smtp 25, dns 53, http 80, kerberos 88, pop3 110, rpcbind 111, msrpc 135, netbios 139, "
    "imap 143, ldap 389, https 443, smb 445, smtps 465, rexec 512, rlogin 513, rsh 514, submission 587, ipp 631, "
    "ldaps 636, rsync 873, vmware 902, imaps 993, pop3s 995, mssql 1433, oracle 1521, nfs 2049, docker 2375, "
    "global-catalog 3268, mysql 3306, rdp 3389, postgres 5432, vnc 5900, winrm 5985, winrm-tls 5986, x11 6000, "
    "redis 6379, kubernetes 6443, http-alt 8080, https-alt 8443, printer 9100, elasticsearch 9200, mongodb 27017"
)
_UDP = "dns 53, dhcp 67, tftp 69, kerberos 88, ntp 123, netbios-ns 137, snmp 161, ike 500, syslog 514, mdns 5353"
_NAMES: dict[Port, str] = {
    (protocol, int(number)): name
    for protocol, known in (("tcp", _TCP), ("udp", _UDP))
    for name, number in map(str.split, items(known))
}
_SYNONYMS = {"cifs": "smb", "www": "http", "domain": "dns", "postgresql": "postgres", "ms-sql": "mssql", "sftp": "ssh"}
_PORTS = re.compile(r"(?:(tcp|udp|sctp)[-/:_]?)?(\d+)(?:[-\u2013:](\d+))?(?:/(tcp|udp|sctp))?")
_EVERY = ("any", "all", "*", "ip")


def service_on(port: Port) -> str:
    return _NAMES.get(port) or f"{port[0]}-{port[1]}"


class Span(NamedTuple):
    protocol: str
    first: int
    last: int


def spans(text: str, protocol: str = "") -> list[Span]:
    """From words such as `https, 8080, udp/53, 5000-5010`."""
    protocol = PROTOCOL_NUMBERS.get(protocol, protocol.lower())
    portless = protocol in ("icmp", "icmpv6", "1", "gre", "esp", "ah")
    protocols = [each for each in PROTOCOLS if each in protocol] or ([] if portless else list(PROTOCOLS))
    found = []
    for word in _words(text):
        name = _SYNONYMS.get(word, word)
        if match := _PORTS.fullmatch(word):
            first, last = port_number(match[2]), port_number(match[3] or match[2])
            if first > last:
                raise ValueError("has a range that runs backwards. Write it like 8000-8100")
            own = match[1] or match[4]
            found += [Span(each, first, last) for each in ([own] if own else protocols)]
        elif word in _EVERY or word in PROTOCOLS:
            found += [Span(each, 1, 65_535) for each in ([word] if word in PROTOCOLS else protocols)]
        elif ports := [port for port, known in _NAMES.items() if known == name]:
            found += [Span(each, number, number) for each, number in ports]
        elif word not in ("", "none", "icmp", "ping", "gre", "esp", "and"):
            guess = closest(word, _NAMES.values())
            remedy = f"Did you mean {guess}?" if guess else "Write its port instead"
            raise ValueError(f"has the unknown service {quote(word)}. {remedy} (such as 8443, udp/53 or 8000-8100)")
    return found


def _words(text: str) -> list[str]:
    text = re.sub(r"[\w-]{1,40} ?\(([^()]*\d[^()]*)\)", r"\1", text.lower())  # The number counts, in HTTPS (8443).
    text = re.sub(r"\([^()]*\)", " ", text)  # and in 8443 (HTTPS)
    text = re.sub(r" ?([-\u2013/]) ?|(?<=tcp|udp) (?=\d)", r"\1", text)
    words = re.split(r"[,;\s]+", re.sub(r"(?<=tcp|udp)(?=\d)", "/", text))
    return [part for word in words for part in _between_slashes(word)]


def _between_slashes(word: str) -> list[str]:
    """In tcp/80/443, the protocol is that of each port."""
    parts = word.split("/")
    protocols, ports = ([part for part in parts if (part in PROTOCOLS) == each] for each in (True, False))
    if not protocols or not ports:
        return parts
    return [
        protocol if port in _EVERY else f"{protocol}/{port}" if port[:1].isdigit() else port
        for port in ports
        for protocol in protocols
    ]


def one_service(text: str) -> str:
    first, *others = spans(text) or [Span("", 0, 1)]
    if any(each.first != first.first or each.last != first.first for each in (first, *others)):
        raise ValueError("is not one service. Write one name or port, such as ssh or 5432")
    return service_on((first.protocol, first.first))


class Services:
    """The ports that are open on some host. High ones share a name, unless an attack comes through them."""

    def __init__(self, ports: Iterable[Port], attacked: set[Port | None]) -> None:
        self.names = {
            port: service_on(port) if port[1] < HIGH_PORTS or port in attacked else f"{port[0]}-high"
            for port in sorted(ports)
            if port[0] in PROTOCOLS
        }

    def within(self, allowed: Iterable[Span]) -> set[str]:
        """Those that run, and those that are named singly."""
        found, single = set[str](), dict[int, str]()
        for protocol, first, last in allowed:
            if first == last:
                single.setdefault(first, self.names.get((protocol, first)) or service_on((protocol, first)))
            running = [(protocol, first)] if first == last else self.names
            found |= {self.names[p] for p in running if p in self.names and p[0] == protocol and first <= p[1] <= last}
        return found | set(single.values())
