"""Each CAGE challenge has its own CybORG, and all are imported by that one name."""

import importlib.util
from pathlib import Path


def has_cyborg(own_file):
    spec = importlib.util.find_spec("CybORG")
    return spec is not None and (Path(spec.origin).parent / own_file).exists()
