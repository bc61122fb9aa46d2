"""An incident file: what is wrong now."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from stockade.core.files import read_limited
from stockade.network.assets import Assets
from stockade.network.fields import Directory, Names, Record, validate, whole
from stockade.network.model import MAX_STAFF
from stockade.network.resolve import check_version
from stockade.network.yaml_tree import MAX_BYTES, Document, parse_yaml

INCIDENT_VERSION = 1
CONDITIONS = ("vulnerable", "down", "compromised", "isolated")


class Incident(Record):
    """Each list names hosts, groups or gateways."""

    version: Annotated[Literal[1], BeforeValidator(whole)] = 1
    description: str | None = None
    vulnerable: Names = ()
    down: Names = ()
    compromised: Names = ()
    isolated: Names = ()
    staff: Annotated[int, Field(ge=1, le=MAX_STAFF), BeforeValidator(whole)] | None = None


IncidentSource = str | os.PathLike[str] | Mapping[str, Any]


def load_incident(source: IncidentSource, assets: Assets) -> Incident:
    """With groups expanded."""
    if isinstance(source, Mapping):
        document = Document("incident", dict(source))
    else:
        document = parse_yaml(read_limited(Path(source), MAX_BYTES), str(source))
    if not isinstance(document.root, dict):
        document.fail([], "is not an incident. List assets under `down:`, `vulnerable:` or `compromised:`.")
    check_version(document, INCIDENT_VERSION)
    incident, network = validate(Incident, document), assets.network
    names = Directory(document, "asset", [*assets.names, *network.groups])
    found = {key: tuple(network.members(names.find_all(getattr(incident, key), [key]))) for key in CONDITIONS}
    return incident.model_copy(update=found)
