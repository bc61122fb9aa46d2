"""NASim's benchmark scenarios, as facts. They were designed by Jonathon Schwartz for NASim (MIT licence)."""

from typing import Any, NamedTuple

from stockade.network.model import ScanCosts
from stockade.network.nasim.generator import generate_scenario
from stockade.network.nasim.scenario import Address, Attack, Machine, Scenario

_SYSTEMS = ("linux", "windows")
_EXPLOITS = {
    "ssh": Attack("ssh", "linux", 0.9, 3, "user"),
    "ftp": Attack("ftp", "windows", 0.6, 1, "root"),
    "http": Attack("http", None, 0.9, 2, "user"),
    "samba": Attack("samba", "linux", 0.3, 2, "root"),
    "smtp": Attack("smtp", "windows", 0.6, 3, "user"),
}
_ESCALATIONS = {
    "tomcat": Attack("tomcat", "linux", 1, 1, "root"),
    "daclsvc": Attack("daclsvc", "windows", 1, 1, "root"),
    "schtask": Attack("schtask", "windows", 1, 1, "root"),
}
_MARKS = {"target": 100.0, "honeypot": -100.0}


class _Layout(NamedTuple):
    """A host is its system and what it runs. A link holds the services let through each way."""

    scale: int  # 1, 2 or 3: how much of the catalogue above is in play
    subnets: list[list[str]]
    links: dict[tuple[int, int], tuple[str, str]]
    changed: tuple[Attack, ...] = ()
    deny_ssh: tuple[tuple[Address, Address], ...] = ()  # (on this host, from that host)


_TINY_LINKS = {(0, 1): ("http", ""), (1, 2): ("ssh", "ssh"), (1, 3): ("", "ssh")}
_SMALL_LINKS = _TINY_LINKS | {(2, 3): ("http", "ftp"), (3, 4): ("ssh ftp", "ftp")}
_FILE_SERVER = "linux ssh ftp tomcat target"


def _small(third_desk: str) -> _Layout:
    desks = ["windows ftp", "windows ftp http daclsvc", third_desk, "windows ftp", "windows ftp daclsvc"]
    weak_ftp = _EXPLOITS["ftp"]._replace(grants="user")
    return _Layout(2, [["linux http"], [_FILE_SERVER], desks, [_FILE_SERVER]], _SMALL_LINKS, (weak_ftp,))


_STATIC = {
    "tiny": _Layout(
        1,
        [["linux ssh tomcat"], ["linux ssh tomcat target"], ["linux ssh tomcat target"]],
        {(0, 1): ("ssh", ""), (1, 2): ("", "ssh"), (1, 3): ("ssh", "ssh"), (2, 3): ("ssh", "ssh")},
        (Attack("ssh", "linux", 0.8, 1, "user"),),
        (((1, 0), (3, 0)), ((2, 0), (1, 0))),
    ),
    "tiny-hard": _Layout(
        2,
        [["linux http"], [_FILE_SERVER], ["windows ftp daclsvc target"]],
        _TINY_LINKS | {(2, 3): ("ftp ssh", "ftp ssh")},
    ),
    "tiny-small": _Layout(
        2,
        [
            ["linux http tomcat"],
            [_FILE_SERVER],
            ["windows ftp", "windows ftp http daclsvc"],
            ["windows ssh ftp target"],
        ],
        _SMALL_LINKS,
    ),
    "small": _small("windows ftp daclsvc"),
    "small-honeypot": _small("windows ftp http daclsvc honeypot"),
    "small-linear": _Layout(
        2,
        [
            ["linux http"],
            ["linux ssh ftp tomcat"],
            ["windows ftp target", "linux ssh"],
            ["windows http daclsvc target"],
            ["linux ftp ssh", "windows ftp daclsvc"],
            ["linux http tomcat"],
        ],
        {
            (0, 1): ("http", ""),
            (0, 6): ("http", ""),
            (1, 2): ("ssh ftp", "http"),
            (2, 3): ("ssh", "ssh ftp"),
            (3, 4): ("", ""),
            (4, 5): ("ftp", "ftp http"),
            (5, 6): ("http", "ssh"),
        },
    ),
    "medium": _Layout(
        3,
        [
            ["linux http"],
            ["windows smtp schtask target"],
            ["windows ftp schtask", "windows ftp http daclsvc", "windows ftp", *["windows ftp schtask"] * 2],
            ["linux ssh"] * 3 + ["windows ssh ftp tomcat"] * 2,
            ["linux ssh samba target", "linux ssh http tomcat", "linux ssh", "linux ssh"],
        ],
        _TINY_LINKS
        | {(1, 2): ("smtp", "ssh"), (2, 3): ("http", "smtp"), (3, 4): ("ssh ftp",) * 2, (3, 5): ("ssh ftp",) * 2},
    ),
    "medium-single-site": _Layout(
        3,
        [
            [
                *("linux ftp tomcat", "linux ftp ssh tomcat", "windows ftp schtask", "windows smtp schtask target"),
                *("windows ftp schtask", "linux ftp ssh tomcat", "windows ftp daclsvc", "windows http"),
                *("linux ssh tomcat target", "windows ftp schtask", "windows ssh", "windows ftp daclsvc"),
                *("windows ftp ssh", "windows ftp", "windows ftp schtask", "linux http"),
            ]
        ],
        {(0, 1): ("http", "")},
    ),
    "medium-multi-site": _Layout(
        3,
        [
            ["linux ssh tomcat"] * 2,
            ["windows smtp", "windows smtp schtask target"],
            ["linux ssh tomcat", "linux ssh http", "linux ssh", "linux ssh", "linux ssh tomcat target", "linux ssh"],
            ["windows ftp daclsvc"] * 2,
            ["windows ftp daclsvc schtask", "windows ftp http"],
            ["linux ssh tomcat", "windows ssh samba"],
        ],
        {
            (0, 1): ("", ""),
            (0, 4): ("", ""),
            (0, 5): ("http", ""),
            (0, 6): ("samba", ""),
            (1, 2): ("", "ssh"),
            (1, 3): ("", "ssh"),
            (2, 3): ("http", "smtp"),
            (2, 4): ("ftp", "smtp"),
            (2, 5): ("ftp", "smtp"),
            (2, 6): ("ftp ssh", "smtp"),
        },
    ),
}

_GENERATED_KEYS = (
    "num_hosts",
    "num_os",
    "num_services",
    "num_exploits",
    "num_processes",
    "restrictiveness",
    "step_limit",
)
_GENERATED = {
    "tiny-gen": (3, 1, 1, 1, 1, 1, 1000),
    "tiny-gen-rgoal": (3, 1, 1, 1, 1, 1, 1000),
    "small-gen": (8, 2, 3, 3, 2, 2, 1000),
    "small-gen-rgoal": (8, 2, 3, 3, 2, 2, 1000),
    "medium-gen": (16, 2, 5, 5, 2, 3, 2000),
    "large-gen": (23, 3, 7, 7, 3, 3, 5000),
    "huge-gen": (38, 4, 10, 10, 4, 3, 10000),
    "pocp-1-gen": (35, 2, 50, 60, 2, 5, 30000),
    "pocp-2-gen": (95, 3, 10, 30, 3, 5, 30000),
}

STATIC_BENCHMARKS, GENERATED_BENCHMARKS = tuple(_STATIC), tuple(_GENERATED)


def benchmark(name: str, seed: int = 0) -> Scenario:
    if name in _STATIC:
        return _build(name, _STATIC[name])
    sizes: dict[str, Any] = dict(zip(_GENERATED_KEYS, _GENERATED[name], strict=True))
    return generate_scenario(
        **sizes, r_sensitive=100, r_user=100, exploit_probs="mixed", random_goal="rgoal" in name, seed=seed, name=name
    )


def _build(name: str, layout: _Layout) -> Scenario:
    services, processes = tuple(_EXPLOITS)[: 2 * layout.scale - 1], tuple(_ESCALATIONS)[: layout.scale]
    exploits = _EXPLOITS | {str(attack.through): attack for attack in layout.changed}
    firewall = {}
    for (start, end), (there, back) in layout.links.items():
        firewall[start, end], firewall[end, start] = tuple(there.split()), tuple(back.split())
    hosts = {}
    for subnet, descriptions in enumerate(layout.subnets, 1):
        for number, description in enumerate(descriptions):
            os, *words = description.split()
            hosts[subnet, number] = Machine(
                os,
                services=tuple(word for word in words if word in services),
                processes=tuple(word for word in words if word in processes),
                value=_MARKS.get(words[-1], 0.0),
                sensitive=words[-1] == "target",
                firewall=tuple((origin, ("ssh",)) for at, origin in layout.deny_ssh if at == (subnet, number)),
            )
    sizes = (1, *map(len, layout.subnets))
    subnets = range(len(sizes))
    return Scenario(
        name=name,
        subnets=sizes,
        topology=tuple(tuple(int(start == end or (start, end) in firewall) for end in subnets) for start in subnets),
        os=_SYSTEMS[: layout.scale],
        services=services,
        processes=processes,
        exploits={f"e_{service}": exploits[service] for service in services},
        privescs={f"pe_{process}": _ESCALATIONS[process] for process in processes},
        hosts=hosts,
        firewall=firewall,
        scan_costs=ScanCosts(),
        step_limit=2000 if layout.scale == 3 else 1000,
        address_space_bounds=(len(sizes), max(sizes)),
    )
