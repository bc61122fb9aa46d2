"""A `Network` as a Stockade file, one entry a line."""

import json
import re
from typing import Any

from stockade.network.fields import Record
from stockade.network.model import FORMAT_VERSION, INTERNET, Network, NetworkFile, Zone

_BARE = re.compile(r"[A-Za-z][\w./-]*( [\w./-]+)*", re.ASCII)
_RESERVED = {"null", "true", "false", "yes", "no", "on", "off", "y", "n"}
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def network_text(network: Network) -> str:
    """The text of a file that loads as this network. Groups are written out host by host."""
    sections = _entries(network, NetworkFile)
    if network.zones[INTERNET] == Zone():
        sections["zones"] = {name: zone for name, zone in network.zones.items() if name != INTERNET}
    lines = [f"version: {FORMAT_VERSION}"]
    for key, section in sections.items():
        if isinstance(section, dict) and section:
            lines += [f"{key}:", *(f"  {_flow(name)}: {_flow(entry)}" for name, entry in section.items())]
        elif isinstance(section, tuple):
            lines += [f"{key}:", *(f"  - {_flow(entry)}" for entry in section)]
        else:
            lines.append(f"{key}: {_flow(section)}")
    return "\n".join(lines) + "\n"


def _entries(record: Record, model: type[Record]) -> dict[str, Any]:
    entries = {}
    for name, field in model.model_fields.items():
        value = getattr(record, name)
        if value != (field.get_default(call_default_factory=True) if field.default_factory else field.default):
            alone = field.alias in ("zone", "from") and len(value) == 1 and not {",", ";"} & set(value[0])
            entries[field.alias or name] = value[0] if alone else value
    return entries


def _flow(value: Any) -> str:
    if isinstance(value, Record):
        return "{" + ", ".join(f"{key}: {_flow(item)}" for key, item in _entries(value, type(value)).items()) + "}"
    if isinstance(value, tuple):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, str) and _BARE.fullmatch(value) and value.lower() not in _RESERVED:
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))
