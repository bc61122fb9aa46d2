"""The kinds of host in a generated enterprise, and the weaknesses that any of them may have."""

from typing import NamedTuple


class Role(NamedTuple):
    """What a kind of host runs. The usual services are the clue to its role, and the optional ones blur it."""

    systems: tuple[str, ...]  # drawn evenly, so a repeat makes one likelier
    usual: tuple[str, ...]
    optional: tuple[str, ...] = ()
    target_chance: float = 0.0
    values: tuple[int, ...] = ()


_EITHER = ("linux", "windows")

ROLES = {
    "web": Role(("linux", "linux", "windows"), ("https",), ("http", "ftp")),
    "mail": Role(_EITHER, ("smtp",), ("https",)),
    "vpn": Role(("appliance",), ("vpn",), ("https", "snmp")),
    "desk": Role(("windows",) * 5 + ("macos", "linux"), (), ("smb", "vnc", "http")),
    "printer": Role(("appliance",), ("ipp",), ("http", "snmp", "ftp")),
    "app": Role(_EITHER, ("api",), ("https", "http", "postgres"), 0.05, (20, 40)),
    "files": Role(("windows", "windows", "linux"), ("smb",), ("nfs", "ftp"), 0.4, (30, 50, 70)),
    "directory": Role(("windows",), ("ldap", "smb"), (), 0.7, (80, 100)),
    "build": Role(("linux",), ("https",), ("api", "nfs"), 0.1, (30, 50)),
    "postgres": Role(("linux",), ("postgres",), ("nfs", "http"), 0.6, (60, 80, 100)),
    "mssql": Role(("windows",), ("mssql",), ("smb",), 0.6, (60, 80, 100)),
    "backup": Role(_EITHER, ("backup",), ("nfs", "smb"), 0.5, (50, 70)),
    "jump": Role(_EITHER, (), ("https", "vnc")),
    "monitor": Role(("linux",), ("snmp",), ("https", "postgres")),
    "admin": Role(("windows", "linux", "macos"), (), ("vnc", "smb")),
}
STAFFED = ("desk", "admin")

TIER_ROLES = {
    "dmz": ("web", "mail", "vpn", "web", "web"),
    "office": ("desk",) * 14 + ("printer",),
    "apps": ("app", "files", "directory", "app", "app", "build"),
    "data": ("postgres", "mssql", "backup", "postgres", "mssql"),
    "management": ("jump", "admin", "monitor", "admin"),
}
"""A tier's first hosts take these roles in order. Later ones draw from them."""

LOGIN_SERVICE = {"linux": "ssh", "macos": "ssh", "appliance": "ssh", "windows": "rdp"}
SYSTEMS = tuple(LOGIN_SERVICE)
SERVICES = tuple(
    dict.fromkeys([*LOGIN_SERVICE.values(), *(name for role in ROLES.values() for name in role.usual + role.optional)])
)
ENTRIES = ("phishing-link", "phishing-attachment")
LOCAL_FLAWS = ("old-kernel", "loose-permissions")
