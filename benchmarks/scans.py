"""Made-up `.nessus` files, in which desks lag behind on updates and servers run old software."""

import random
from typing import NamedTuple

_CLIENTS = ("Office", "Outlook", "Acrobat Reader", "Chrome", "Firefox")
_VECTORS = {  # with their scores
    "remote": ("AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H", 9.8),
    "login": ("AV:N/AC:L/PR:L/UI:N/S:U/C:H/I:H/A:H", 8.8),
    "client": ("AV:L/AC:L/PR:N/UI:R/S:U/C:H/I:H/A:H", 7.8),
    "local": ("AV:L/AC:L/PR:L/UI:N/S:U/C:H/I:H/A:H", 7.8),
    "leak": ("AV:N/AC:L/PR:N/UI:N/S:U/C:L/I:N/A:N", 5.3),
}
_ROLES = {  # share, system and ports
    "desk": (70, "Microsoft Windows 10 Pro", (135, 139, 445, 3389)),
    "web": (10, "Linux Kernel 5.4", (22, 80, 443)),
    "app": (9, "Linux Kernel 5.4", (22, 8080, 8443)),
    "db": (4, "Linux Kernel 5.4", (22, 5432)),
    "files": (3, "Microsoft Windows Server 2016", (135, 139, 445, 3389)),
    "dc": (1, "Microsoft Windows Server 2016", (53, 88, 135, 389, 445, 636)),
    "printer": (3, "Printer firmware", (80, 631, 9100)),
}


class Plugin(NamedTuple):
    attributes: str
    body: str


def write_scan(path, hosts, seed=0, padding=0):
    """About 100 results a host. `padding` is the length of each one's description and output."""
    chance, numbers = random.Random(seed), iter(range(100_000, 200_000))

    def plugin(title, kind, inside):
        number, body = next(numbers), f"<plugin_type>{'local' if inside else 'remote'}</plugin_type>"
        body += f"<synopsis>{title}.</synopsis><solution>Upgrade.</solution><script_version>1.9</script_version>"
        body += "<plugin_publication_date>2024/01/09</plugin_publication_date><risk_factor>None</risk_factor>"
        body += (
            f"<description>{'x ' * (padding // 4)}</description><plugin_output>{'y ' * (padding // 4)}</plugin_output>"
        )
        vector, score = _VECTORS.get(kind, ("", 0))
        if vector:
            body += f"<cvss3_base_score>{score}</cvss3_base_score><cvss3_vector>CVSS:3.0/{vector}</cvss3_vector>"
            body += "".join(f"<cve>CVE-2024-{number}{n}</cve>" for n in range(int(chance.expovariate(1 / 6))))
            body += f"<exploit_available>{str(chance.random() < 0.3).lower()}</exploit_available>"
            body += "<exploited_by_malware>true</exploited_by_malware>" * (chance.random() < 0.08)
        severity = sum(score >= least for least in (0.1, 4, 7, 9))
        return Plugin(f'severity="{severity}" pluginID="{number}" pluginName="{title} {number % 97}"', body)

    windows = [plugin(f"Security update for {chance.choice(_CLIENTS)}", "client", True) for _ in range(120)]
    windows += [plugin("Windows cumulative update", "local", True) for _ in range(60)]
    linux = [plugin("Linux package update", chance.choice(("local", "leak", "leak")), True) for _ in range(200)]
    facts = [plugin("Information about the host", "", False) for _ in range(150)]
    kinds = ("remote", "login", *["leak"] * 6)
    in_service = {
        port: [
            plugin(f"{'SMB' if port in (139, 445) else 'Server'} flaw", chance.choice(kinds), False) for _ in range(30)
        ]
        for port in sorted({port for _, _, ports in _ROLES.values() for port in ports})
    }
    roles = sorted(chance.choices(list(_ROLES), [share for share, _, _ in _ROLES.values()], k=hosts))
    with path.open("w") as file:
        file.write('<?xml version="1.0" ?>\n<NessusClientData_v2><Report name="Made up">\n')
        for number, role in enumerate(roles):
            (_, system, ports), (subnet, last) = _ROLES[role], divmod(number, 100 if hosts < 2_000 else 250)
            address, is_windows = f"10.{subnet // 250}.{subnet % 250}.{last + 1}", "Windows" in system
            tags = {"host-ip": address, "host-fqdn": f"{role}-{number}.example.org", "operating-system": system}
            file.write(f'<ReportHost name="{address}"><HostProperties>')
            file.write("".join(f'<tag name="{name}">{text}</tag>' for name, text in tags.items()) + "</HostProperties>")
            lag = 0 if role == "printer" else min(100, int(chance.expovariate(1 / 25)))
            results = [(445 * is_windows, each) for each in chance.sample(windows if is_windows else linux, lag)]
            results += [(port, each) for port in ports for each in chance.sample(in_service[port], chance.randrange(3))]
            results += [(port, facts[0]) for port in (*ports, *chance.sample(range(49_152, 65_000), 4 * is_windows))]
            results += [(0, each) for each in chance.sample(facts, 65)]
            for port, each in results:
                file.write(f'<ReportItem port="{port}" protocol="tcp" {each.attributes}>{each.body}</ReportItem>\n')
            file.write("</ReportHost>\n")
        file.write("</Report></NessusClientData_v2>\n")
